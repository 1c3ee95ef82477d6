/* The annotations and policies that pods and groups have in common. */
#include "api/decode/specs.h"
#include "api/syntax/annotations.h"
#include "api/syntax/times.h"

int64_t read_duration(struct reader *reader, struct json value)
{
    int64_t runtime_ms = 0;
    const char *duration = read_text(reader, value);
    if (duration && !duration_parse(duration, &runtime_ms, NULL))
        reader_expected(reader, value, "a duration such as 90s, 5m or 1h30m");
    return runtime_ms;
}

struct gang_options read_gang_options(struct reader *reader)
{
    struct json runtime, required, preferred, release;
    READ_FIELDS(reader, reader->annotations, {MAX_RUNTIME_ANNOTATION, &runtime},
                {REQUIRED_TOPOLOGY_ANNOTATION, &required}, {PREFERRED_TOPOLOGY_ANNOTATION, &preferred},
                {RELEASE_SURVIVORS_ANNOTATION, &release});
    struct gang_options options = {0};
    options.max_runtime_ms = read_duration(reader, runtime);
    options.required_topology = read_symbol(reader, required);
    options.preferred_topology = read_symbol(reader, preferred);
    options.release_survivors = READ_WORD(reader, release, "false", "true");
    options.keep_survivors = json_present(release) && !options.release_survivors;
    return options;
}

/* As in Volcano, a value that is no boolean protects. */
bool read_never_victim(struct reader *reader)
{
    static const char *const yes[] = {"true", "True", "TRUE", "t", "T", "1", NULL};
    const char *text = read_text(reader, reader_annotation_or_label(reader, PREEMPTABLE_ANNOTATION));
    return text && !g_strv_contains(yes, text);
}

bool read_never_preempts(struct reader *reader, struct json policy)
{
    return READ_CHOICE(reader, policy, "PreemptLowerPriority", "Never");
}
