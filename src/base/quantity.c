#include "base/quantity.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum { DECIMALS_KEPT = 9, EXPONENT_MAX = 1 << 30 };

/* The number is `digits`, read without its point, times 10^`tens` times 2^`twos`. */
struct spelling {
    const char *digits, *end;
    int64_t digit_count, tens;
    int twos;
};

static bool read_exponent(const char *text, int64_t *exponent)
{
    bool negative = *text == '-';
    text += negative || *text == '+';
    if (!*text)
        return false;
    for (*exponent = 0; g_ascii_isdigit(*text); text++)
        *exponent = MIN(*exponent * 10 + (*text - '0'), EXPONENT_MAX);
    *exponent *= negative ? -1 : 1;
    return !*text;
}

static bool read_suffix(const char *suffix, struct spelling *spelling)
{
    static const char decimal[] = "num kMGTPE", binary[] = "KMGTPE";
    if (!*suffix)
        return true;
    const char *found;
    int64_t exponent;
    if (!suffix[1] && *suffix != ' ' && (found = strchr(decimal, *suffix)))
        spelling->tens += 3 * (found - decimal) - DECIMALS_KEPT;
    else if (strcmp(suffix + 1, "i") == 0 && (found = strchr(binary, *suffix)))
        spelling->twos = 10 * (int)(found - binary + 1);
    else if ((*suffix == 'e' || *suffix == 'E') && read_exponent(suffix + 1, &exponent))
        spelling->tens += exponent;
    else
        return false;
    return true;
}

/* The digits from `from` on are a fraction, after `zeros` leading zeros. Returns it times 2^twos, rounded up, by long
 * multiplication from the last digit, so that any number of digits is exact. */
static quantity scale_fraction(const struct spelling *spelling, const char *from, int64_t zeros)
{
    uint64_t carry = 0;
    bool inexact = false;
    for (const char *at = spelling->end; at-- > from;) {
        if (*at == '.')
            continue;
        carry += (uint64_t)(*at - '0') << spelling->twos;
        inexact |= carry % 10;
        carry /= 10;
    }
    for (; zeros > 0 && carry; zeros--, carry /= 10)
        inexact |= carry % 10;
    return carry + inexact;
}

static quantity evaluate(const struct spelling *spelling)
{
    int64_t whole_digits = spelling->digit_count + spelling->tens + DECIMALS_KEPT;
    const char *at = spelling->digits;
    quantity whole = 0;
    for (; whole_digits > 0 && whole < QUANTITY_MAX && (at < spelling->end || whole); whole_digits--) {
        at += at < spelling->end && *at == '.';
        whole = whole * 10 + (at < spelling->end ? *at++ - '0' : 0);
    }
    if (whole > QUANTITY_MAX >> spelling->twos)
        return QUANTITY_MAX;
    quantity value = (whole << spelling->twos) + scale_fraction(spelling, at, -whole_digits);
    return MIN(value, QUANTITY_MAX);
}

const char *quantity_parse(const char *text, quantity *result)
{
    bool negative = *text == '-', past_point = false;
    text += negative || *text == '+';
    struct spelling spelling = {.digits = text};
    for (; g_ascii_isdigit(*text) || (*text == '.' && !past_point); text++) {
        spelling.digit_count += *text != '.';
        spelling.tens -= past_point;
        past_point |= *text == '.';
    }
    spelling.end = text;
    if (spelling.digit_count == 0)
        return "no number";
    if (!read_suffix(text, &spelling))
        return "unknown suffix";
    *result = negative ? -evaluate(&spelling) : evaluate(&spelling);
    return NULL;
}
