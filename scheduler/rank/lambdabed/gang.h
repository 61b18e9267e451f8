/* Services of lambdabed's gang scheduler, for a program that `lambdabed submit` has started.
 * Build with `pkg-config --cflags --libs lambdabed-gang`. A program needs none of them.
 *
 * Any thread may call these, and only that thread waits. Each returns 0, or -1 with errno set:
 * ENOTSUP means that the program was not submitted, and EINVAL that a pointer is NULL. */
#ifndef LAMBDABED_GANG_H
#define LAMBDABED_GANG_H

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct {
    long job;       /* its number */
    long rank;      /* -1 in a process that MPI_Comm_spawn has made */
    long turns;     /* that it has begun */
    double seconds; /* for which it has had the hosts; unlike MPI_Wtime, without others' turns */
} lambdabed_gang_job;

int lambdabed_gang_describe(lambdabed_gang_job *job);

/* Ends the whole job's turn, and returns in its next one. */
int lambdabed_gang_yield(void);

/* Returns when descriptor 0 can be read. Until then the whole job gives up its turns, even if other
 * ranks have work. It does not know of input that stdio has buffered. */
int lambdabed_gang_await_input(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
