/* Sleeps for 20 ms in a second thread. With an argument, it then writes beyond a buffer. */
#include <pthread.h>

#include "timing.h"

static void *sleeper(void *unused)
{
    sleep_for(20 * MILLISECOND);
    return unused;
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    TIME(pthread_create(&thread, NULL, sleeper, NULL); pthread_join(thread, NULL));
    volatile char *buffer = malloc(2);
    buffer[argc] = 1;
    free((char *)buffer);
    return 0;
}
