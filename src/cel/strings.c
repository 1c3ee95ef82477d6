/* Functions of strings. Positions count characters, not bytes. */
#include "cel/internal.h"

#include <inttypes.h>

static const char *end_of(struct cel_value text)
{
    return text.text + text.count;
}

static int64_t length_of(struct cel_value text)
{
    return g_utf8_pointer_to_offset(text.text, end_of(text));
}

/* NULL unless it is within the text or at its end. */
static const char *locate(struct cel_value text, int64_t position)
{
    return position < 0 || position > length_of(text) ? NULL : g_utf8_offset_to_pointer(text.text, position);
}

static const char *search(struct cel_value text, const char *from, struct cel_value part)
{
    return memmem(from, end_of(text) - from, part.text, part.count);
}

static struct cel_value out_of_range(const struct cel_call *call, int64_t position)
{
    return cel_error(call->run, "index out of range: %" PRId64, position);
}

static int64_t int_or(struct cel_value argument, int64_t fallback)
{
    return argument.kind == CEL_INT ? argument.integer : fallback;
}

static struct cel_value size(const struct cel_call *call)
{
    return cel_int(length_of(call->args[0]));
}

static struct cel_value contains(const struct cel_call *call)
{
    return cel_bool(search(call->args[0], call->args[0].text, call->args[1]));
}

static struct cel_value has_affix(const struct cel_call *call)
{
    struct cel_value text = call->args[0], part = call->args[1];
    return cel_bool(part.count <= text.count &&
                    memcmp(call->variant == '^' ? text.text : end_of(text) - part.count, part.text, part.count) == 0);
}

static struct cel_value char_at(const struct cel_call *call)
{
    const char *at = locate(call->args[0], call->args[1].integer);
    if (!at)
        return out_of_range(call, call->args[1].integer);
    return cel_text(at, at == end_of(call->args[0]) ? 0 : g_utf8_next_char(at) - at);
}

static struct cel_value index_of(const struct cel_call *call)
{
    struct cel_value text = call->args[0];
    const char *from = locate(text, int_or(call->args[2], 0));
    if (!from)
        return out_of_range(call, call->args[2].integer);
    const char *found = search(text, from, call->args[1]);
    return cel_int(found ? g_utf8_pointer_to_offset(text.text, found) : -1);
}

static struct cel_value last_index_of(const struct cel_call *call)
{
    struct cel_value text = call->args[0], part = call->args[1];
    const char *from = locate(text, int_or(call->args[2], length_of(text)));
    if (!from)
        return out_of_range(call, call->args[2].integer);
    int64_t at = MIN(from - text.text, (int64_t)text.count - part.count);
    for (; at >= 0 && cel_charge(call->run, 1 + part.count / CEL_BYTES_PER_STEP); at--)
        if (memcmp(text.text + at, part.text, part.count) == 0)
            return cel_int(g_utf8_pointer_to_offset(text.text, text.text + at));
    return cel_int(-1);
}

static struct cel_value substring(const struct cel_call *call)
{
    struct cel_value text = call->args[0];
    int64_t start = call->args[1].integer, end = int_or(call->args[2], length_of(text));
    const char *from = locate(text, start), *to = locate(text, end);
    if (!from || !to)
        return out_of_range(call, from ? end : start);
    return from <= to ? cel_text(from, to - from) : cel_failure("invalid substring range");
}

static struct cel_value change_case(const struct cel_call *call)
{
    struct cel_value text = call->args[0];
    char *changed = cel_alloc(call->run, text.count);
    if (!changed)
        return cel_halted(call->run);
    gchar (*change)(gchar) = call->variant == 'a' ? g_ascii_tolower : g_ascii_toupper;
    for (uint32_t i = 0; i < text.count; i++)
        changed[i] = change(text.text[i]);
    return cel_text(changed, text.count);
}

static bool is_space(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_isspace(character) || character == '\v' || character == 0x85; /* Unicode counts these two. */
}

static struct cel_value trim(const struct cel_call *call)
{
    const char *from = call->args[0].text, *to = end_of(call->args[0]);
    while (from < to && is_space(from))
        from = g_utf8_next_char(from);
    while (from < to && is_space(g_utf8_prev_char(to)))
        to = g_utf8_prev_char(to);
    return cel_text(from, to - from);
}

static struct cel_value replace(const struct cel_call *call)
{
    struct cel_value text = call->args[0], old = call->args[1], new = call->args[2];
    g_autoptr(GString) out = g_string_new(NULL);
    const char *copied = text.text, *from = copied, *found;
    uint64_t left = int_or(call->args[3], -1); /* A negative limit is none. */
    for (; left && !call->run->halted && (found = search(text, from, old)); left--) {
        cel_append(call->run, out, copied, found - copied);
        cel_append(call->run, out, new.text, new.count);
        copied = found + old.count;
        if (copied == end_of(text) && !old.count)
            break;
        from = old.count ? copied : g_utf8_next_char(copied);
    }
    cel_append(call->run, out, copied, end_of(text) - copied);
    return cel_copy_text(call->run, out->str, out->len);
}

/* Where the piece that begins at `from` ends, or NULL if it is the last. No separator means single characters. */
static const char *end_of_piece(struct cel_value text, const char *from, struct cel_value separator)
{
    if (separator.count)
        return search(text, from, separator);
    return g_utf8_next_char(from) < end_of(text) ? g_utf8_next_char(from) : NULL;
}

static struct cel_value split(const struct cel_call *call)
{
    struct cel_value text = call->args[0], separator = call->args[1];
    uint64_t left = int_or(call->args[2], -1);
    struct cel_builder pieces = {CEL_LIST};
    if (!left || (!text.count && !separator.count))
        return cel_built(&pieces);
    const char *from = text.text, *to;
    for (; left > 1 && !pieces.error && (to = end_of_piece(text, from, separator)); left--) {
        cel_add_item(call->run, &pieces, cel_text(from, to - from));
        from = to + separator.count;
    }
    cel_add_item(call->run, &pieces, cel_text(from, end_of(text) - from));
    return cel_built(&pieces);
}

static struct cel_value join(const struct cel_call *call)
{
    struct cel_value list = call->args[0], separator = call->args[1];
    g_autoptr(GString) out = g_string_new(NULL);
    for (uint32_t i = 0; i < list.count; i++) {
        if (list.items[i].kind != CEL_STRING)
            return cel_error(call->run, "no such overload: join of %s", cel_type_name(list.items[i].kind));
        if (i && separator.count)
            cel_append(call->run, out, separator.text, separator.count);
        cel_append(call->run, out, list.items[i].text, list.items[i].count);
    }
    return cel_copy_text(call->run, out->str, out->len);
}

static struct cel_value quote(const struct cel_call *call)
{
    static const char special[] = "\a\b\f\n\r\t\v\\\"", names[] = "abfnrtv\\\"";
    g_autoptr(GString) out = g_string_new("\"");
    for (const char *at = call->args[0].text; at < end_of(call->args[0]); at++) {
        const char *found = *at ? strchr(special, *at) : NULL;
        if (found)
            cel_append(call->run, out, "\\", 1);
        cel_append(call->run, out, found ? names + (found - special) : at, 1);
    }
    g_string_append_c(out, '"');
    return cel_copy_text(call->run, out->str, out->len);
}

const struct cel_overload cel_strings[] = {
    {"size", "s", size},
    {"size", ".s", size},
    {"contains", ".ss", contains},
    {"startsWith", ".ss", has_affix, '^'},
    {"endsWith", ".ss", has_affix, '$'},
    {"charAt", ".si", char_at},
    {"indexOf", ".ss", index_of},
    {"indexOf", ".ssi", index_of},
    {"lastIndexOf", ".ss", last_index_of},
    {"lastIndexOf", ".ssi", last_index_of},
    {"substring", ".si", substring},
    {"substring", ".sii", substring},
    {"lowerAscii", ".s", change_case, 'a'},
    {"upperAscii", ".s", change_case, 'A'},
    {"trim", ".s", trim},
    {"replace", ".sss", replace},
    {"replace", ".sssi", replace},
    {"split", ".ss", split},
    {"split", ".ssi", split},
    {"join", ".l", join},
    {"join", ".ls", join},
    {"strings.quote", "s", quote},
    {0},
};
