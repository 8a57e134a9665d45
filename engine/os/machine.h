/* engine/os/machine.h - how much of the machine this process is allowed. */
#ifndef SPW_ENGINE_OS_MACHINE_H
#define SPW_ENGINE_OS_MACHINE_H

#include <stdint.h>

struct spw_machine {
	uint64_t memory;
	uint64_t processors; /* at least 1 */
	uint64_t processes; /* and threads, by the cgroups alone; UINT64_MAX if there is no limit */
};

/*
 * The least of what the hardware, the affinity mask, every enclosing cgroup and Slurm
 * allow. /proc and /sys are sought under `root`, which is "" outside tests.
 */
struct spw_machine spw_machine_measure(const char *root);

/* The least that a node of the Slurm allocation has; this machine, where Slurm does not say. */
struct spw_machine spw_machine_of_allocation(void);

#endif
