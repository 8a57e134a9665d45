/* engine/os/footprint.h - how much memory this process really takes. */
#ifndef SPW_ENGINE_OS_FOOTPRINT_H
#define SPW_ENGINE_OS_FOOTPRINT_H

#include <stdint.h>

/* The proportional set size in bytes, or 0 if the system does not tell. */
uint64_t spw_process_memory(void);

#endif
