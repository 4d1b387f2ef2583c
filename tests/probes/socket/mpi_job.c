// Every rank exchanges 1,000 bytes with every other, fifty times.
#include <mpi.h>

int main(int count, char** arguments) {
  enum { kBytes = 1000, kRounds = 50 };
  static char out[kBytes];
  static char in[kBytes];
  int rank = 0;
  int ranks = 0;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int round = 0; round < kRounds; ++round) {
    for (int step = 1; step < ranks; ++step) {
      MPI_Sendrecv(out, kBytes, MPI_CHAR, (rank + step) % ranks, 0, in, kBytes, MPI_CHAR,
                   (rank + ranks - step) % ranks, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  return MPI_Finalize();
}
