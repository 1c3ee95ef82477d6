#include "sched/estimates/job_name.h"

#include <stdbool.h>
#include <string.h>

#define GENERATED_ALPHABET "bcdfghjklmnpqrstvwxz2456789" /* Of generateName, and of the hashes of templates. */
#define SEPARATORS "-_."

enum { GENERATED_LENGTH = 5, UUID_PART_LENGTH = 4 };

static bool is_generated(const char *part, size_t length)
{
    bool has_digit = strcspn(part, G_CSET_DIGITS) < length;
    return strspn(part, G_CSET_DIGITS) >= length ||
           (length >= GENERATED_LENGTH && strspn(part, GENERATED_ALPHABET) >= length) ||
           (length >= UUID_PART_LENGTH && has_digit && strspn(part, G_CSET_DIGITS "abcdef") >= length);
}

void job_name_append_stem(GString *out, const char *name)
{
    size_t length = strcspn(name, SEPARATORS);
    g_string_append_len(out, name, (gssize)length);
    for (const char *at = name + length; *at; at += 1 + length) {
        length = strcspn(at + 1, SEPARATORS);
        if (!is_generated(at + 1, length))
            g_string_append_len(out, at, (gssize)length + 1);
    }
}
