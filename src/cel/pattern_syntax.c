/* CEL's patterns are RE2's. This refuses what only PCRE2 has, and respells what the two read differently. Other
 * mistakes are left for PCRE2 to find. */
#include "cel/internal.h"

#include <stdlib.h>

#define DIGITS "0123456789"
#define SPACES "\\t\\n\\f\\r\\x20" /* PCRE2 would add the vertical tab. */

enum { REPEAT_MAX = 1000 };

struct reader {
    const char *at, *end; /* A NUL follows the end. */
    GString *out;
    bool in_class;
    uint32_t largest_repeat;
};

static bool respell(struct reader *reader, size_t bytes, const char *spelling)
{
    g_string_append(reader->out, spelling);
    reader->at += bytes;
    return true;
}

static bool copy(struct reader *reader, size_t bytes)
{
    g_string_append_len(reader->out, reader->at, (gssize)bytes);
    reader->at += bytes;
    return true;
}

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static bool copy_through(struct reader *reader, const char *closer)
{
    const char *found = memmem(reader->at, reader->end - reader->at, closer, strlen(closer));
    return found && copy(reader, found + strlen(closer) - reader->at);
}

/* After a set within a class, as in [\w-.], RE2 takes a dash as itself. */
static bool end_set(struct reader *reader)
{
    return !reader->in_class || *reader->at != '-' || respell(reader, 1, "\\-");
}

static bool read_octal(struct reader *reader)
{
    const char *digits = reader->at + 1;
    int count = 0, code = 0;
    for (; count < 3 && is_one_of(digits[count], "01234567"); count++)
        code = code * 8 + (digits[count] - '0');
    g_string_append_printf(reader->out, "\\x{%x}", code);
    reader->at += 1 + count;
    return count > 1 || *digits == '0'; /* A single digit would refer to a group. */
}

static bool read_escape(struct reader *reader)
{
    const char *at = reader->at;
    if (at + 1 == reader->end)
        return false;
    switch (at[1]) {
    case 's': return respell(reader, 2, reader->in_class ? SPACES : "[" SPACES "]") && end_set(reader);
    case 'S': return respell(reader, 2, reader->in_class ? "\\x0b\\S" : "[^" SPACES "]") && end_set(reader);
    case 'v': return respell(reader, 2, "\\x0b");
    case 'Q': return !reader->in_class && (copy_through(reader, "\\E") || copy(reader, reader->end - at));
    case 'x':
        return at[2] == '{' ? copy_through(reader, "}")
                            : g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3]) && copy(reader, 4);
    case 'p':
    case 'P': return (at[2] == '{' ? copy_through(reader, "}") : at[2] && copy(reader, 3)) && end_set(reader);
    default: break;
    }
    if (is_one_of(at[1], "01234567"))
        return read_octal(reader);
    if (is_one_of(at[1], "dDwW"))
        return copy(reader, 2) && end_set(reader);
    bool known = is_one_of(at[1], reader->in_class ? "afnrt" : "afnrtAbBz");
    return (known || ((guchar)at[1] < 0x80 && !g_ascii_isalnum(at[1]))) && copy(reader, 2);
}

static bool read_in_class(struct reader *reader)
{
    const char *at = reader->at;
    if (*at == '[') {
        const char *name = at[1] == ':' ? at + 2 + (at[2] == '^') : NULL;
        const char *end = name ? name + strspn(name, "abcdefghijklmnopqrstuvwxyz") : NULL;
        if (end && end[0] == ':' && end[1] == ']')
            return copy(reader, end + 2 - at) && end_set(reader);
        return respell(reader, 1, "\\[");
    }
    reader->in_class = *at != ']';
    return copy(reader, 1);
}

static bool open_class(struct reader *reader)
{
    reader->in_class = true;
    copy(reader, reader->at[1] == '^' ? 2 : 1);
    if (is_one_of(*reader->at, "]:.=")) { /* Else PCRE2 may take [:a:] for a misplaced named class. */
        g_string_append_c(reader->out, '\\');
        copy(reader, 1);
    }
    return true;
}

static bool open_group(struct reader *reader)
{
    const char *at = reader->at;
    if (at[1] != '?')
        return at[1] != '*' && copy(reader, 1);
    const char *name = at + 2 + (at[2] == 'P');
    if (*name == '<') { /* Nothing reads the groups, so their names can go. */
        const char *end = ++name;
        while (g_ascii_isalnum(*end) || *end == '_')
            end++;
        return end > name && *end == '>' && respell(reader, end + 1 - at, "(?:");
    }
    size_t flags = strspn(at + 2, "imsU-");
    return is_one_of(at[2 + flags], ":)") && copy(reader, 3 + flags);
}

/* A further + would make it possessive. */
static bool read_repeat(struct reader *reader, size_t bytes)
{
    return copy(reader, bytes + (reader->at[bytes] == '?')) && !is_one_of(*reader->at, "*+?");
}

static bool read_brace(struct reader *reader)
{
    const char *least = reader->at + 1, *comma = least + strspn(least, DIGITS);
    const char *most = comma + (*comma == ','), *end = most + strspn(most, DIGITS);
    if (comma == least || *end != '}')
        return respell(reader, 1, "\\{");
    unsigned long count = strtoul(end > most ? most : least, NULL, 10);
    reader->largest_repeat = MAX(reader->largest_repeat, count);
    return count <= REPEAT_MAX && read_repeat(reader, end + 1 - reader->at);
}

static bool read_item(struct reader *reader)
{
    if (*reader->at == '\\')
        return read_escape(reader);
    if (reader->in_class)
        return read_in_class(reader);
    switch (*reader->at) {
    case '[': return open_class(reader);
    case '(': return open_group(reader);
    case '{': return read_brace(reader);
    case '*':
    case '+':
    case '?': return read_repeat(reader, 1);
    default: return copy(reader, 1);
    }
}

bool cel_translate_pattern(struct cel_value pattern, GString *out, uint32_t *largest_repeat)
{
    g_autoptr(GString) text = g_string_new_len(pattern.text, pattern.count);
    struct reader reader = {text->str, text->str + text->len, out};
    while (reader.at < reader.end)
        if (!read_item(&reader))
            return false;
    *largest_repeat = reader.largest_repeat;
    return true;
}
