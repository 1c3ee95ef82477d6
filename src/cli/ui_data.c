#include "cli/ui_data.h"

#include "kube/timer.h"
#include "report/overview.h"
#include "report/search.h"

enum { USAGE_AGE_MAX_S = 300 };

static void write_overview(struct json_writer *writer, const struct exchange *exchange, const struct ui_data *data)
{
    struct source *source = data->source;
    const struct cluster_snapshot *snapshot = source_snapshot(source);
    g_autofree char *version =
        g_strdup_printf("%" G_GINT64_FORMAT "-%" G_GUINT64_FORMAT, snapshot->now_ms, source->version);
    json_write_boolean(writer, "current", source_is_current(source));
    if (g_strcmp0(exchange_argument(exchange, "known"), version) == 0)
        return;
    json_write_string(writer, "version", version);
    json_write_integer(writer, "snapshot", snapshot->now_ms);
    json_write_string(writer, "source", source->name);
    json_write_boolean(writer, "live", source->is_live);
    overview_write_json(
        writer, snapshot,
        (struct map_choice){exchange_argument(exchange, "resource"), exchange_argument(exchange, "level")});
}

/* The rest take no new snapshot, so that they agree with the overview. */

static void write_search(struct json_writer *writer, const struct exchange *exchange, const struct ui_data *data)
{
    const char *text = exchange_argument(exchange, "text");
    search_write_json(writer, data->source->snapshot, text ? text : "");
}

static const struct gang *find_gang(const struct exchange *exchange, const struct ui_data *data)
{
    const char *id = exchange_argument(exchange, "id");
    return id ? overview_find_gang(data->source->snapshot, id) : NULL;
}

static void write_gang(struct json_writer *writer, const struct exchange *exchange, const struct ui_data *data)
{
    const struct gang *gang = find_gang(exchange, data);
    if (!gang)
        return;
    json_begin_object(writer, "gang");
    overview_write_gang(writer, data->source->snapshot, gang, false);
    json_end_object(writer);
}

static void write_node(struct json_writer *writer, const struct exchange *exchange, const struct ui_data *data)
{
    const char *name = exchange_argument(exchange, "id");
    overview_write_node(writer, data->source->snapshot, name ? name : "");
}

/* "snapshot" is absent until there is a result, and "text" is null if the work failed. */
static void write_result(struct json_writer *writer, const struct background_result *result)
{
    if (!result)
        return;
    json_write_integer(writer, "snapshot", result->version);
    json_write_string(writer, "text", result->text);
}

struct question {
    const struct cluster_snapshot *snapshot;
    const struct gang *gang;
};

static void try_remedies(GString *out, const void *data)
{
    const struct question *question = data;
    struct json_writer writer = {.out = out};
    json_begin_object(&writer, NULL);
    overview_write_gang(&writer, question->snapshot, question->gang, true);
    json_end_object(&writer);
}

static void write_changes(struct json_writer *writer, const struct exchange *exchange, const struct ui_data *data)
{
    struct question question = {data->source->snapshot, find_gang(exchange, data)};
    if (question.gang)
        write_result(writer, background_ask(data->remedies, exchange_argument(exchange, "id"),
                                            question.snapshot->now_ms, try_remedies, &question));
}

/* The record's reader waits in the main loop, so it gets a program of its own: `muster usage`. */
static void read_usage(GString *out, const void *data)
{
    const struct source_flags *flags = data;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/proc/self/exe", "usage", "--since=30d", "--by=day,queue", "--output=json", NULL);
    if (flags->kubeconfig)
        g_strv_builder_add_many(builder, "--kubeconfig", flags->kubeconfig, NULL);
    if (flags->context)
        g_strv_builder_add_many(builder, "--context", flags->context, NULL);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_autofree char *report = NULL, *messages = NULL;
    g_autoptr(GError) error = NULL;
    g_spawn_sync(NULL, arguments, NULL, G_SPAWN_DEFAULT, NULL, NULL, &report, &messages, NULL, &error);
    struct json_writer writer = {.out = out};
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "report", report);
    json_write_string(&writer, "messages", error ? error->message : messages);
    json_end_object(&writer);
}

static void write_usage(struct json_writer *writer, const struct exchange *exchange G_GNUC_UNUSED,
                        const struct ui_data *data)
{
    int64_t period = g_get_monotonic_time() / SECOND_US / USAGE_AGE_MAX_S;
    if (data->source->is_live)
        write_result(writer, background_ask(data->usage, "", period, read_usage, data->flags));
}

bool ui_data_answer(const struct ui_data *data, struct exchange *exchange)
{
    static const struct {
        const char *path;
        void (*write)(struct json_writer *, const struct exchange *, const struct ui_data *);
    } routes[] = {
        {"/data/overview", write_overview}, {"/data/search", write_search},   {"/data/gang", write_gang},
        {"/data/node", write_node},         {"/data/changes", write_changes}, {"/data/usage", write_usage},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(exchange->path, routes[i].path)) {
            struct json_writer writer = {.out = exchange->body};
            exchange->content_type = "application/json";
            json_begin_object(&writer, NULL);
            routes[i].write(&writer, exchange, data);
            json_end_object(&writer);
            return true;
        }
    return false;
}
