/* engine/checkpoint/db_format.h - the constants of the database's file. See docs/formats.md. */
#ifndef SPW_ENGINE_CHECKPOINT_DB_FORMAT_H
#define SPW_ENGINE_CHECKPOINT_DB_FORMAT_H

#define SPW_DB_VERSION 2

/* LMDB's limit, less the byte that tags a key. */
#define SPW_LONGEST_DB_KEY 510

#endif
