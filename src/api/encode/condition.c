#include "api/encode/condition.h"

#include "api/syntax/times.h"

static const char *copy_member(struct reader *reader, struct json object, const char *key)
{
    return arena_string(reader->arena, json_string_or(json_get(object, key), ""));
}

struct condition condition_read(struct reader *reader, struct json value)
{
    struct condition condition = {
        .type = copy_member(reader, value, "type"),
        .holds = json_string_is(json_get(value, "status"), "True"),
        .reason = copy_member(reader, value, "reason"),
        .message = copy_member(reader, value, "message"),
        .transition_id = copy_member(reader, value, "transitionID"),
    };
    time_parse(json_string(json_get(value, "lastTransitionTime")), &condition.since_ms);
    return condition;
}

void condition_write(struct json_writer *writer, const struct condition *condition)
{
    json_begin_object(writer, NULL);
    json_write_string(writer, "type", condition->type);
    json_write_string(writer, "status", condition->holds ? "True" : "False");
    json_write_string(writer, "reason", condition->reason);
    json_write_string(writer, "message", condition->message ? condition->message : "");
    if (condition->transition_id)
        json_write_string(writer, "transitionID", condition->transition_id);
    if (condition->since_ms)
        body_write_time(writer, "lastTransitionTime", condition->since_ms);
    if (condition->observed_generation)
        json_write_integer(writer, "observedGeneration", condition->observed_generation);
    json_end_object(writer);
}

bool condition_says_the_same(const struct condition *a, const struct condition *b)
{
    if (!a->type || !b->type)
        return a->type == b->type;
    return g_str_equal(a->type, b->type) && a->holds == b->holds && g_str_equal(a->reason, b->reason) &&
           g_str_equal(a->message, b->message);
}

void encode_condition(struct api_request *request, char *path, const struct object *object, bool this_version,
                      const struct condition *condition)
{
    struct json_writer writer = body_begin_patch(object, this_version);
    json_begin_object(&writer, "status");
    json_begin_array(&writer, "conditions");
    condition_write(&writer, condition);
    json_end_array(&writer);
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_STRATEGIC_PATCH, path);
}
