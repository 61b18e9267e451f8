/* Makes the tables of Open MPI 4.1 and its PMIx start small. They grow by themselves when they are
 * full.
 *
 * Their first sizes suit a machine for each host. Here all hosts share one, and each daemon has an
 * array for every host and two for every rank, nearly empty. No parameter sets those sizes. Only
 * tables whose order decides nothing are changed, and they are recognised by their sizes. */
#include "ompi_config.h"

#if OMPI_MAJOR_VERSION == 4 /* A later PMIx may keep tables in segments of a fixed size. */

#include "opal/class/opal_hash_table.h"
#include "opal/class/opal_pointer_array.h"

#include "clock/preload/next.h"

#define PMIX_VALUES_OF_RANK 128
#define ORTE_RANKS_OF_NODE 64
#define MCA_VARIABLES 1024
#define PMIX_RANKS_OF_JOB 256
#define FEW 4

LB_EXPORTED int pmix_pointer_array_init(void *array, int size, int max_size, int step);
int pmix_pointer_array_init(void *array, int size, int max_size, int step)
{
    if (size == PMIX_VALUES_OF_RANK && step == size)
        size = step = FEW;
    return LB_NEXT(pmix_pointer_array_init)(array, size, max_size, step);
}

LB_EXPORTED int opal_hash_table_init(opal_hash_table_t *table, size_t size)
{
    return LB_NEXT(opal_hash_table_init)(table, size == MCA_VARIABLES ? FEW : size);
}

LB_EXPORTED int pmix_hash_table_init(void *table, size_t size);
int pmix_hash_table_init(void *table, size_t size)
{
    bool is_large = size == MCA_VARIABLES || size == PMIX_RANKS_OF_JOB;
    return LB_NEXT(pmix_hash_table_init)(table, is_large ? FEW : size);
}

LB_EXPORTED int opal_pointer_array_init(opal_pointer_array_t *array, int size, int max_size,
                                        int step)
{
    bool is_of_node = size == ORTE_RANKS_OF_NODE && step == size;
    return LB_NEXT(opal_pointer_array_init)(array, is_of_node ? FEW : size, max_size, step);
}

#endif
