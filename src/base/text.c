#include "base/text.h"

#include <stdbool.h>
#include <string.h>

enum { REPLACEMENT_CHARACTER = 0xfffd };

static gunichar take_character(const char **text)
{
    gunichar character = g_utf8_get_char_validated(*text, -1);
    if (!g_unichar_validate(character)) {
        (*text)++;
        return REPLACEMENT_CHARACTER;
    }
    *text = g_utf8_next_char(*text);
    return character;
}

static bool is_invisible(gunichar character)
{
    bool breaks_or_turns_line =
        (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || breaks_or_turns_line;
}

void text_append_printable(GString *out, const char *text)
{
    while (*text) {
        gunichar character = take_character(&text);
        if (is_invisible(character))
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
    }
}

static bool is_plain_in_json(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '<';
}

void text_append_json(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    while (*text) {
        const char *start = text;
        while (is_plain_in_json(*text))
            text++;
        g_string_append_len(out, start, text - start);
        if (!*text)
            break;
        gunichar character = take_character(&text);
        if (character == '"' || character == '\\')
            g_string_append_printf(out, "\\%c", (char)character);
        else if (character == '<' || is_invisible(character))
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
    }
    g_string_append_c(out, '"');
}
