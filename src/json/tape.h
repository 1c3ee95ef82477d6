/* The bridge to simdjson, private to this folder. Its DOM is a flat array of words, the "tape", whose format is
 * described in simdjson's doc/tape.md; json.c walks it without further calls into C++. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tape_reader;

struct tape {
    const uint64_t *words;
    const char *strings;
};

struct tape_reader *tape_reader_create(size_t depth_max);
void tape_reader_destroy(struct tape_reader *reader);
/* Returns NULL, or what is wrong with the text. The tape lasts until the next call. */
const char *tape_read(struct tape_reader *reader, const char *text, size_t length, bool padded, struct tape *tape);
