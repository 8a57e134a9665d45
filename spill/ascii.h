/* spill/ascii.h - classes of bytes. Unlike those of <ctype.h>, they ignore the locale. */
#ifndef SPW_SPILL_ASCII_H
#define SPW_SPILL_ASCII_H

#include <stdbool.h>

static inline bool spw_is_digit(char byte)
{
	return (unsigned)(byte - '0') < 10;
}

static inline bool spw_is_letter(char byte)
{
	return (unsigned)((byte | ' ') - 'a') < 26;
}

#endif
