#include "base/log.h"

#include "base/text.h"

#include <stdio.h>

static enum log_level least_level = LOG_INFO;
static enum log_format line_format = LOG_FORMAT_TEXT;

void log_configure(enum log_level least, enum log_format format)
{
    least_level = least;
    line_format = format;
}

void log_write(enum log_level level, const char *format, ...)
{
    static const char *const level_names[] = {"debug", "info", "warning", "error"};
    if (level < least_level)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%T.%fZ");

    g_autoptr(GString) line = g_string_new(NULL);
    if (line_format == LOG_FORMAT_JSON) {
        g_string_printf(line, "{\"time\":\"%s\",\"level\":\"%s\",\"message\":", time, level_names[level]);
        text_append_json(line, message);
        g_string_append_c(line, '}');
    } else {
        g_string_printf(line, "%s %-7s ", time, level_names[level]);
        text_append_printable(line, message);
    }
    fprintf(stderr, "%s\n", line->str);
}
