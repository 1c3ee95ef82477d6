/* Regular expressions, by PCRE2. It backtracks, and its own match limit starts afresh at each position of the subject,
 * so a callout before every item of a pattern also charges the run. */
#include "cel/internal.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_HEAP_KIB_MAX = 4096, MATCH_SETUP_STEPS = 20, COMPILE_STEPS_PER_BYTE = 16, FOLDED_RANGE_STEPS = 200000 };
enum { MATCHES, FIND, FIND_ALL };

struct cel_pattern {
    pcre2_code *code;
    uint32_t largest_repeat;
};

struct matcher {
    struct cel_run *run;
    const struct cel_pattern *pattern;
    pcre2_match_data *data;
    pcre2_match_context *context;
    size_t position, item_bytes; /* At the last callout. */
    uint32_t options;
};

/* To ignore case in a range, PCRE2 visits each of its characters, and there may be a million. */
static uint64_t folding_steps(const GString *pattern)
{
    uint64_t ranges = 0;
    const char *end = pattern->str + pattern->len;
    for (const char *at = pattern->str; at < end; at++)
        ranges += *at == '-' && ((guchar)at[1] >= 0xe0 || strncmp(at + 1, "\\x{", 3) == 0);
    return memmem(pattern->str, pattern->len, "(?", 2) ? ranges * FOLDED_RANGE_STEPS : 0;
}

/* Returns NULL, and then the caller frees the code, or else what is wrong. */
static const char *compile(struct cel_run *run, struct cel_value text, struct cel_pattern *pattern)
{
    if (!cel_charge(run, CEL_SLOW_CALL_STEPS + (uint64_t)text.count * COMPILE_STEPS_PER_BYTE))
        return run->halted;
    g_autoptr(GString) translated = g_string_new(NULL);
    if (!cel_translate_pattern(text, translated, &pattern->largest_repeat))
        return cel_error(run, "invalid pattern '%.*s': not RE2's syntax", CEL_QUOTED(text)).text;
    if (!cel_charge(run, folding_steps(translated)))
        return run->halted;
    uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX | PCRE2_NO_AUTO_CAPTURE |
                       PCRE2_AUTO_CALLOUT | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_START_OPTIMIZE;
    int error;
    size_t offset;
    pattern->code = pcre2_compile((PCRE2_SPTR)translated->str, translated->len, options, &error, &offset, NULL);
    if (pattern->code)
        return NULL;
    PCRE2_UCHAR message[256];
    pcre2_get_error_message(error, message, sizeof message);
    return cel_error(run, "invalid pattern '%.*s': %s", CEL_QUOTED(text), (const char *)message).text;
}

static size_t code_bytes(const struct cel_pattern *pattern)
{
    size_t bytes = 0;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_SIZE, &bytes);
    return bytes;
}

static void free_code(void *code)
{
    pcre2_code_free(code);
}

const struct cel_pattern *cel_keep_pattern(struct cel_run *run, struct cel_value text, const char **error)
{
    struct cel_pattern *pattern = ARENA_NEW(run->arena, struct cel_pattern, 1);
    *error = compile(run, text, pattern);
    if (*error)
        return NULL;
    arena_defer(run->arena, free_code, pattern->code);
    if (!cel_charge_memory(run, code_bytes(pattern)))
        *error = run->halted;
    return *error ? NULL : pattern;
}

/* Charges for the last item: a long class costs more for each character, and a counted repeat that failed may have
 * read further than it moved. */
static int charge_item(pcre2_callout_block *block, void *data)
{
    struct matcher *matcher = data;
    size_t position = block->current_position;
    size_t bytes = position > matcher->position ? position - matcher->position : 0;
    bytes += MIN(matcher->pattern->largest_repeat, block->subject_length - position);
    uint64_t steps = (1 + matcher->item_bytes / CEL_BYTES_PER_STEP) * (1 + bytes / CEL_BYTES_PER_STEP);
    matcher->position = position;
    matcher->item_bytes = block->next_item_length;
    return cel_charge(matcher->run, steps) ? 0 : PCRE2_ERROR_CALLOUT;
}

/* The first match from that byte on, or null. */
static struct cel_value next_match(struct matcher *matcher, struct cel_value text, size_t from)
{
    if (!cel_charge(matcher->run, MATCH_SETUP_STEPS))
        return cel_null();
    matcher->position = from;
    int status = pcre2_match(matcher->pattern->code, (PCRE2_SPTR)text.text, text.count, from, matcher->options,
                             matcher->data, matcher->context);
    matcher->options = PCRE2_NO_UTF_CHECK; /* Once is enough. */
    if (status < 0 && status != PCRE2_ERROR_NOMATCH)
        cel_halt(matcher->run, "pattern match limit exceeded");
    const size_t *span = pcre2_get_ovector_pointer(matcher->data);
    return status < 0 ? cel_null() : cel_text(text.text + span[0], span[1] - span[0]);
}

static struct cel_value all_matches(struct matcher *matcher, struct cel_value text, uint64_t most)
{
    struct cel_builder found = {CEL_LIST};
    const char *previous_end = NULL;
    for (size_t from = 0; found.count < most;) {
        struct cel_value match = next_match(matcher, text, from);
        if (match.kind == CEL_NULL)
            break;
        if (match.count || match.text != previous_end) /* Go skips an empty match that touches the last. */
            cel_add_item(matcher->run, &found, match);
        previous_end = match.text + match.count;
        if (previous_end == text.text + text.count)
            break;
        from = (match.count ? previous_end : g_utf8_next_char(previous_end)) - text.text;
    }
    return cel_built(&found);
}

static struct cel_value match_with(const struct cel_call *call, const struct cel_pattern *pattern)
{
    struct matcher matcher = {call->run, pattern, pcre2_match_data_create(1, NULL), pcre2_match_context_create(NULL)};
    g_assert(matcher.data && matcher.context);
    pcre2_set_callout(matcher.context, charge_item, &matcher);
    pcre2_set_match_limit(matcher.context, CEL_STEPS_MAX);
    pcre2_set_heap_limit(matcher.context, MATCH_HEAP_KIB_MAX);
    struct cel_value text = call->args[0], most = call->args[2];
    struct cel_value result = call->variant == FIND_ALL
                                  ? all_matches(&matcher, text, most.kind == CEL_INT ? most.natural : UINT64_MAX)
                                  : next_match(&matcher, text, 0);
    pcre2_match_context_free(matcher.context);
    pcre2_match_data_free(matcher.data);
    if (call->variant == MATCHES)
        return cel_bool(result.kind == CEL_STRING);
    return result.kind == CEL_NULL ? cel_string("") : result;
}

static struct cel_value match_text(const struct cel_call *call)
{
    if (call->pattern)
        return match_with(call, call->pattern);
    struct cel_pattern pattern = {0};
    const char *error = compile(call->run, call->args[1], &pattern);
    if (error) {
        cel_charge(call->run, 100 * CEL_SLOW_CALL_STEPS); /* It may have failed late, for its size. */
        return cel_failure(error);
    }
    cel_charge(call->run, code_bytes(&pattern));
    struct cel_value result = match_with(call, &pattern);
    pcre2_code_free(pattern.code);
    return result;
}

bool cel_matches(struct cel_run *run, const char *pattern, struct cel_value text)
{
    struct cel_value result = match_text(&(struct cel_call){run, {text, cel_string(pattern)}, MATCHES});
    return result.kind == CEL_BOOL && result.boolean;
}

bool cel_takes_pattern(const struct cel_overload *overload)
{
    return overload->function == match_text;
}

const struct cel_overload cel_patterns[] = {
    {"matches", "ss", match_text, MATCHES},    {"matches", ".ss", match_text, MATCHES},
    {"find", ".ss", match_text, FIND},         {"findAll", ".ss", match_text, FIND_ALL},
    {"findAll", ".ssi", match_text, FIND_ALL}, {0},
};
