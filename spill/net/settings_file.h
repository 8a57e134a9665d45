/* spill/net/settings_file.h - the small local files in which other tools keep their settings. */
#ifndef SPW_SPILL_NET_SETTINGS_FILE_H
#define SPW_SPILL_NET_SETTINGS_FILE_H

#include "spill/env.h"

/* Reads a file into a string for free(), which is NULL if there is none. Returns 0 or an errno. */
int spw_read_settings(struct spw_env *env, const char *path, char **text);

#endif
