// With -DLIBRARY, an MPI of no known family; without, a program that uses it.
#include "../common.h"

#include <string.h>

int MPI_Init(int *count, char ***words);
int MPI_Send(const char *data, int count, short type, int peer, int tag, short communicator);
int MPI_Finalize(void);

#ifdef LIBRARY
int PMPI_Get_library_version(char *version, int *length) {
    *length = (int)strlen(strcpy(version, "Homespun MPI 0.1"));
    return 0;
}

int MPI_Init(int *count, char ***words) { return count || words; }

int MPI_Send(const char *data, int count, short type, int peer, int tag, short communicator) {
    return printf("%s %d %d %d %d %d\n", data, count, type, peer, tag, communicator) < 0;
}

int MPI_Finalize(void) { return 0; }
#else
int main(void) { return MPI_Init(NULL, NULL) || MPI_Send("sent", 1, 2, 3, 4, 5) || MPI_Finalize(); }
#endif
