/* apps/python/native/cells.h - the values of a DataFrame, to and from the engine's packed rows. */
#ifndef SPILLWAY_PYTHON_CELLS_H
#define SPILLWAY_PYTHON_CELLS_H

#include "apps/python/native/native.h"

/* The module's pack_row(), unpack_row() and skip_cells(). */
extern PyMethodDef cell_functions[];

#endif
