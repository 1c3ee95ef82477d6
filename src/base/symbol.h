/* Strings interned to integers, counted, and released when unused. One table serves the process, on one thread.
 * A symbol's number depends on history: compare numbers for equality, and texts for any order that decides something.
 * Most code takes its symbols through an arena, which releases them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uint32_t symbol;
enum { SYMBOL_NONE = 0 }; /* The empty string. It needs no reference. */

symbol symbol_intern(const char *text); /* The caller owns one reference. NULL is the empty string. */
symbol symbol_find(const char *text);   /* Takes no reference; SYMBOL_NONE if nobody holds that text. */
symbol symbol_retain(symbol name);
void symbol_release(symbol name);

const char *symbol_text(symbol name);   /* Valid while a reference is held. */
int symbol_compare(symbol a, symbol b); /* By text. */
size_t symbol_count(void);              /* Live symbols, for tests of leaks. */
