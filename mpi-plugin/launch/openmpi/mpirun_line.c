/* Reads the command line of Open MPI's mpirun, as far as the program's name. No option means one
 * thing in 4.1 and another in 5.0, so the lists serve both. */
#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "mpi-plugin/launch/openmpi/openmpi.h"
#include "mpi-plugin/launch/openmpi/runtime.h"

static const char *const options_with_a_value[] = {
    "@(c|n|np|N|npernode|npersocket|ppr|max-vm-size|max-restarts)",
    "@(H|host|hostfile|machinefile|default-hostfile|cf|cartofile|rf|rankfile)",
    "@(map-by|rank-by|bind-to|cpu-list|cpu-set|cpus-per-proc|cpus-per-rank)",
    "@(x|wd|wdir|path|prefix|preload-files|sstore-load|app|am|tune|personality)",
    "@(stdin|xterm|xml-file|output-filename|report-pid|report-uri|report-events)",
    "@(timeout|hnp|ompi-server|launch-agent|debugger)",
    "@(output|output-directory|display|runtime-options|rtos|tmpdir|pset|dvm|spawn-timeout|amca)",
    "@(forward-signals|with-ft|initial-errhandler|memory-alloc-kinds|stream-buffering|arch|file)",
};

/* The interfaces that the cluster's parameters include. */
static const struct {
    const char *exclusion;
    const char *interface;
    const char *network;
} inclusions[] = {
    {"btl_tcp_if_exclude", "eth0", "10.0.0.0"},
    {"oob_tcp_if_exclude", "mgmt0", "10.1.0.0"},
    {"prte_if_exclude", "mgmt0", "10.1.0.0"},
};

enum {
    NETWORK_BITS = 16,
    ADDRESS_BITS = 32,
};

/* mpirun takes any option after one dash or two. */
static bool is_option(const char *names, const char *argument)
{
    return fnmatch(names, argument + (argument[1] == '-' ? 2 : 1), FNM_EXTMATCH) == 0;
}

size_t lb_openmpi_option_size(char *const *arguments)
{
    if (!arguments[0] || arguments[0][0] != '-' || strcmp(arguments[0], "--") == 0)
        return 0;
    size_t wanted = is_option("?(g)?(o|prte|pmix)mca", arguments[0]) ? 3 : 1;
    for (size_t i = 0; i < LB_COUNT(options_with_a_value); i++)
        if (is_option(options_with_a_value[i], arguments[0]))
            wanted = 2;
    size_t size = 1;
    while (size < wanted && arguments[size])
        size++;
    return size;
}

/* The value, if this option sets that MCA parameter. */
static const char *setting_of(char *const *option, const char *parameter)
{
    return lb_openmpi_option_size(option) == 3 && strcmp(option[1], parameter) == 0 ? option[2]
                                                                                    : NULL;
}

/* As in --map-by rankfile:file=NAME. */
static bool names_rank_file(char *const *option)
{
    return is_option("map-by", option[0]) && option[1] && strcasestr(option[1], ":file=");
}

const char *lb_openmpi_placing_option(char *const *arguments)
{
    for (size_t size = 0; (size = lb_openmpi_option_size(arguments)) > 0; arguments += size)
        if (is_option(
                "@(c|N|npernode|pernode|H|host|?(default-)hostfile|machinefile|rf|rankfile|app)",
                arguments[0]))
            return arguments[0];
        else if (setting_of(arguments, lb_runtime.rank_agent_parameter) ||
                 names_rank_file(arguments))
            return arguments[1];
    return NULL;
}

/* An item is an interface's name, or a subnet. */
static bool item_excludes(char *item, const char *interface, const char *network)
{
    char *bits = item;
    const char *name = strsep(&bits, "/");
    struct in_addr subnet;
    if (inet_pton(AF_INET, name, &subnet) != 1)
        return strncmp(name, interface, strlen(name)) == 0;
    long length = bits ? strtol(bits, NULL, 10) : NETWORK_BITS;
    long shared = length < NETWORK_BITS ? length : NETWORK_BITS;
    return shared <= 0 || ntohl(subnet.s_addr ^ inet_addr(network)) >> (ADDRESS_BITS - shared) == 0;
}

static bool is_redundant(const char *exclusion, size_t inclusion)
{
    if (!exclusion)
        return false;
    char *items = lb_strdup(exclusion);
    bool redundant = true;
    char *rest = NULL;
    for (char *item = strtok_r(items, ", ", &rest); item && redundant;
         item = strtok_r(NULL, ", ", &rest))
        redundant =
            !item_excludes(item, inclusions[inclusion].interface, inclusions[inclusion].network);
    free(items);
    return redundant;
}

static bool is_redundant_option(char *const *option)
{
    for (size_t i = 0; i < LB_COUNT(inclusions); i++)
        if (is_redundant(setting_of(option, inclusions[i].exclusion), i))
            return true;
    return false;
}

static void drop_if_redundant(const char *project, size_t inclusion)
{
    char *variable = lb_format("%s_MCA_%s", project, inclusions[inclusion].exclusion);
    if (is_redundant(getenv(variable), inclusion))
        unsetenv(variable);
    free(variable);
}

void lb_openmpi_drop_redundant_exclusions(char **arguments)
{
    for (size_t i = 0; i < LB_COUNT(inclusions); i++) {
        drop_if_redundant("OMPI", i);
        drop_if_redundant("PRTE", i);
    }
    for (size_t size = 0; (size = lb_openmpi_option_size(arguments)) > 0;) {
        if (is_redundant_option(arguments))
            for (size_t i = 0; (arguments[i] = arguments[i + size]); i++)
                continue;
        else
            arguments += size;
    }
}
