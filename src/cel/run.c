/* The limits on steps, memory and depth, and the allocations that count against them. */
#include "cel/internal.h"

enum { QUOTED_BYTES_MAX = 128 };

void cel_halt(struct cel_run *run, const char *limit)
{
    if (!run->halted)
        run->halted = limit;
}

struct cel_value cel_halted(const struct cel_run *run)
{
    return cel_failure(run->halted);
}

bool cel_charge(struct cel_run *run, uint64_t steps)
{
    run->steps += steps;
    if (run->steps > CEL_STEPS_MAX)
        cel_halt(run, "step limit exceeded");
    return !run->halted;
}

bool cel_charge_memory(struct cel_run *run, uint64_t bytes)
{
    run->bytes += bytes;
    if (run->bytes > CEL_MEMORY_BYTES_MAX)
        cel_halt(run, "memory limit exceeded");
    return !run->halted;
}

bool cel_descend(struct cel_run *run)
{
    if (run->height >= CEL_HEIGHT_MAX)
        cel_halt(run, "depth limit exceeded");
    run->height += !run->halted;
    return !run->halted;
}

void *cel_alloc(struct cel_run *run, uint64_t bytes)
{
    bytes = MAX(bytes, sizeof(void *)); /* So that NULL means only failure. */
    return cel_charge_memory(run, bytes) ? arena_alloc(run->arena, bytes) : NULL;
}

struct cel_value cel_error(struct cel_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    cel_charge(run, CEL_SLOW_CALL_STEPS / 10);
    return cel_failure(cel_copy_string(run, message).text);
}

int cel_quoted_bytes(struct cel_value text)
{
    if (text.count <= QUOTED_BYTES_MAX)
        return (int)text.count;
    return (int)(g_utf8_prev_char(text.text + QUOTED_BYTES_MAX + 1) - text.text);
}

void cel_append(struct cel_run *run, GString *out, const char *text, size_t bytes)
{
    if (run->bytes + out->len + bytes > CEL_MEMORY_BYTES_MAX)
        cel_charge_memory(run, out->len + bytes);
    if (cel_charge(run, 1 + bytes / CEL_BYTES_PER_STEP))
        g_string_append_len(out, text, (gssize)bytes);
}

struct cel_value cel_copy_text(struct cel_run *run, const char *text, size_t bytes)
{
    char *copy = cel_alloc(run, bytes + 1);
    return copy ? cel_text(memcpy(copy, text, bytes), bytes) : cel_halted(run);
}

struct cel_value cel_copy_string(struct cel_run *run, const char *text)
{
    return cel_copy_text(run, text, strlen(text));
}

struct cel_value cel_some(struct cel_run *run, struct cel_value value)
{
    if (value.kind == CEL_ERROR)
        return value;
    struct cel_value *item = CEL_NEW(run, struct cel_value, 1);
    if (!item)
        return cel_halted(run);
    *item = value;
    return (struct cel_value){CEL_OPTIONAL, 1, .items = item};
}
