# For find_package(Skewline). All paths start from this file, so the prefix can be moved.

get_filename_component(_skewline_files "${CMAKE_CURRENT_LIST_DIR}/../../skewline" ABSOLUTE)
get_filename_component(_skewline_bin "${CMAKE_CURRENT_LIST_DIR}/../../../bin" ABSOLUTE)

set(Skewline_FORTRAN_MODULE_SOURCE "${_skewline_files}/api/include/skewline.f90")

if(NOT TARGET Skewline::api)
  add_executable(Skewline::skewline IMPORTED)
  set_target_properties(Skewline::skewline PROPERTIES IMPORTED_LOCATION "${_skewline_bin}/skewline")

  add_library(Skewline::api INTERFACE IMPORTED)
  set_target_properties(
    Skewline::api PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_skewline_files}/api/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")

  add_library(Skewline::papi SHARED IMPORTED)
  set_target_properties(
    Skewline::papi PROPERTIES
    IMPORTED_LOCATION "${_skewline_files}/papi/lib/libpapi.so.7.0"
    IMPORTED_SONAME libpapi.so.7.0
    INTERFACE_INCLUDE_DIRECTORIES "${_skewline_files}/papi/include")
endif()

unset(_skewline_files)
unset(_skewline_bin)
