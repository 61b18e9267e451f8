#include "mpi-plugin/compat/modex.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>

#define BATCH 64 /* requests that are open at once; each takes PMIx several KiB */

typedef struct {
    _Atomic size_t open;
    sem_t answered; /* all of them */
    size_t size;
} batch;

typedef struct {
    batch *of;
    void *value;
#if OMPI_MAJOR_VERSION == 5
    pmix_proc_t name;
#endif
} request;

static void answer(const request *asked, const void *bytes, size_t size)
{
    if (bytes && size == asked->of->size)
        memcpy(asked->value, bytes, size);
    if (--asked->of->open == 0)
        sem_post(&asked->of->answered);
}

#if OMPI_MAJOR_VERSION == 4

static void on_value(int status, opal_value_t *value, void *asked)
{
    bool found = status == OPAL_SUCCESS && value && value->type == OPAL_BYTE_OBJECT;
    answer(asked, found ? value->data.bo.bytes : NULL, found ? (size_t)value->data.bo.size : 0);
}

static bool ask(request *asked, const char *key, opal_process_name_t process)
{
    return opal_pmix.get_nb(&process, key, NULL, on_value, asked) == OPAL_SUCCESS;
}

#else

static void on_value(pmix_status_t status, pmix_value_t *value, void *asked)
{
    bool found = status == PMIX_SUCCESS && value && value->type == PMIX_BYTE_OBJECT;
    answer(asked, found ? value->data.bo.bytes : NULL, found ? value->data.bo.size : 0);
}

static bool ask(request *asked, const char *key, opal_process_name_t process)
{
    OPAL_PMIX_CONVERT_NAME(&asked->name, &process);
    return PMIx_Get_nb(&asked->name, key, NULL, 0, on_value, asked) == PMIX_SUCCESS;
}

#endif

void lb_modex_fetch(const char *key, opal_process_name_t process, size_t count, void *values,
                    size_t size)
{
    request requests[BATCH];
    batch all = {.size = size};
    sem_init(&all.answered, 0, 0);
    for (size_t first = 0; first < count; first += BATCH) {
        size_t asked = count - first < BATCH ? count - first : BATCH;
        all.open = asked;
        for (size_t i = 0; i < asked; i++, process.vpid++) {
            requests[i] = (request){.of = &all, .value = (char *)values + (first + i) * size};
            if (!ask(&requests[i], key, process))
                answer(&requests[i], NULL, 0);
        }
        while (sem_wait(&all.answered) < 0)
            continue;
    }
    sem_destroy(&all.answered);
}
