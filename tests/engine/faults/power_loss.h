/*
 * tests/engine/faults/power_loss.h - a directory that forgets what was not synced.
 *
 * A second directory keeps what a disk would be sure to hold: each file's bytes as of
 * its last sync, and each directory's entries as of its own. Both lie in the current
 * directory. Any process may call these; they abort if the system fails them.
 */
#ifndef TESTS_ENGINE_FAULTS_POWER_LOSS_H
#define TESTS_ENGINE_FAULTS_POWER_LOSS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define DISK "disk"

/* Makes DISK anew, and empty. */
void disk_format(void);

/* Makes all that is in it durable. */
void disk_settle(void);

/* The file or directory was synced. */
void disk_note_sync(int fd);

/* These bytes were written through O_DSYNC, which vouches for no others. */
void disk_note_durable_write(int fd, const void *data, size_t size, off_t offset);

/*
 * Undoes all that is not durable. Given `random`, it decides that anew for each name, each
 * file's size and each sector, and fills some sectors past a file's durable end with noise.
 */
void disk_cut_power(uint64_t *random);

#endif
