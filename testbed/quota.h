/* How many cores this process may keep busy. */
#pragma once

/* The fewest that its affinity and its control groups' CPU quotas allow. */
double lb_cores_allowed(void);

/* The quotas alone, of either version, or infinity. `membership` is a file like /proc/self/cgroup,
 * and `mounts` a folder like /sys/fs/cgroup. */
double lb_quota(const char *membership, const char *mounts);
