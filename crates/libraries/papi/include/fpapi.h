/* PAPI's constants for Fortran that goes through the preprocessor. */
#include "papi_constants.h"
