/* One entry of a status.conditions list. It borrows its texts. Private to src/api. */
#pragma once

#include "api/decode/reader.h"
#include "api/encode/body.h"

struct condition {
    const char *type; /* NULL for a condition that is not there. */
    bool holds;
    const char *reason, *message;
    const char *transition_id; /* This and the next two are left out when they are zero. */
    int64_t since_ms, observed_generation;
};

/* In the reader's arena. Status is ours to mend, so nothing in it is a problem. */
struct condition condition_read(struct reader *reader, struct json value);
void condition_write(struct json_writer *writer, const struct condition *condition);
bool condition_says_the_same(const struct condition *a, const struct condition *b);

/* Sets one condition of a built-in kind, whose lists merge by type. Takes over the path, that of its status. */
void encode_condition(struct api_request *request, char *path, const struct object *object, bool this_version,
                      const struct condition *condition);
