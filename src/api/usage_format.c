#include "api/usage_format.h"

#include "base/containers.h"
#include "base/error.h"
#include "model/selector.h"
#include "json/writer.h"

#include <inttypes.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 15 + 16, MEMORY_LEVEL = 8, CHUNK_BYTES = 1 << 16, NAME_BYTES_MAX = 1024, PERIODS_MAX = 64 };
#define TIME_MAX_MS INT64_C(253402300800000) /* The year 10000. */
#define USE_MAX 1e40                         /* Above the largest amount for the longest time. */
#define USE_FORMAT "%.8g"                    /* A second in the day of a thousand devices. */

static const char *const key_names[USAGE_KEY_COUNT] = {"queue", "namespace", "pool", "resource"};

struct encoder {
    struct json_writer writer;
    GHashTable *places; /* Of each name in `names`, plus one. */
    GArray *names;
};

static guint place_of(struct encoder *encoder, symbol name)
{
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(encoder->places, GUINT_TO_POINTER(name)));
    if (!place) {
        place = g_array_append_val(encoder->names, name)->len;
        g_hash_table_insert(encoder->places, GUINT_TO_POINTER(name), GUINT_TO_POINTER(place));
    }
    return place - 1;
}

static void write_use(struct json_writer *writer, const char *key, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    json_write_raw(writer, key, value > 0 ? g_ascii_formatd(text, sizeof text, USE_FORMAT, MIN(value, USE_MAX)) : "0");
}

/* Column by column, which packs far better than row by row. */
static void write_rows(struct encoder *encoder, const char *key, const GArray *rows)
{
    struct json_writer *writer = &encoder->writer;
    json_begin_object(writer, key);
    for (int column = 0; column < USAGE_KEY_COUNT; column++) {
        json_begin_array(writer, key_names[column]);
        GARRAY_FOR_EACH (const struct usage_row, row, rows)
            json_write_integer(writer, NULL, place_of(encoder, row->key[column]));
        json_end_array(writer);
    }
    for (int is_lost = 0; is_lost <= 1; is_lost++) {
        json_begin_array(writer, is_lost ? "lost" : "used");
        GARRAY_FOR_EACH (const struct usage_row, row, rows)
            write_use(writer, NULL, is_lost ? row->lost : row->used);
        json_end_array(writer);
    }
    json_end_object(writer);
}

static void write_time(struct json_writer *writer, const char *key, int64_t time_ms)
{
    json_write_integer(writer, key, CLAMP(time_ms, 0, TIME_MAX_MS));
}

static void write_backoff(struct json_writer *writer, const char *key, struct backoff backoff)
{
    json_begin_object(writer, key);
    write_time(writer, "until", backoff.until_ms);
    json_write_integer(writer, "setbacks", backoff.setbacks);
    json_end_object(writer);
}

static void write_gangs(struct json_writer *writer, const GArray *gangs)
{
    json_begin_array(writer, "gangs");
    GARRAY_FOR_EACH (const struct gang_memory, gang, gangs) {
        json_begin_object(writer, NULL);
        json_write_printf(writer, "id", "%016" PRIx64, gang->id);
        write_time(writer, "reclaimed", gang->reclaimed_ms);
        write_backoff(writer, "holding", gang->holding);
        write_backoff(writer, "preempting", gang->preempting);
        write_time(writer, "promise", gang->promise_ms);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_runs(struct json_writer *writer, const GArray *runs)
{
    json_begin_array(writer, "runs");
    GARRAY_FOR_EACH (const struct run_history, history, runs) {
        json_begin_object(writer, NULL);
        json_write_printf(writer, "id", "%016" PRIx64, history->id);
        json_begin_array(writer, "seconds");
        for (int i = 0; i < HISTORY_RUNS && history->seconds[i]; i++)
            json_write_integer(writer, NULL, history->seconds[i]);
        json_end_array(writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void usage_append_json(GString *out, const struct usage_record *record)
{
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) names = g_array_new(false, false, sizeof(symbol));
    struct encoder encoder = {{.out = out}, places, names};
    struct json_writer *writer = &encoder.writer;
    json_begin_object(writer, NULL);
    json_write_integer(writer, "version", USAGE_FORMAT_VERSION);
    write_time(writer, "through", record->through_ms);
    json_begin_array(writer, "periods");
    GARRAY_FOR_EACH (const struct usage_period, period, record->periods) {
        json_begin_object(writer, NULL);
        write_time(writer, "from", period->from_ms);
        write_time(writer, "until", period->until_ms);
        write_rows(&encoder, "rows", period->rows);
        json_end_object(writer);
    }
    json_end_array(writer);
    write_rows(&encoder, "recent", record->recent);
    write_use(writer, "window", record->window_s);
    write_time(writer, "idlingPaid", record->idling_paid_ms);
    write_gangs(writer, record->gangs);
    write_runs(writer, record->runs);
    json_begin_array(writer, "names");
    GARRAY_FOR_EACH (const symbol, name, names)
        json_write_printf(writer, NULL, "%.*s", NAME_BYTES_MAX, symbol_text(*name));
    json_end_array(writer);
    json_end_object(writer);
}

/* The base64 of the gzip data, which the caller frees; NULL if that would be too large. */
static char *pack(const GString *text)
{
    if (text->len > USAGE_TEXT_BYTES_MAX)
        return NULL;
    z_stream stream = {.next_in = (const Bytef *)text->str, .avail_in = text->len};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
        g_error("out of memory");
    stream.avail_out = MIN(deflateBound(&stream, text->len), USAGE_PACKED_BYTES_MAX);
    g_autofree Bytef *packed = g_malloc(stream.avail_out);
    stream.next_out = packed;
    int status = deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return status == Z_STREAM_END ? g_base64_encode(packed, stream.total_out) : NULL;
}

char *usage_encode(struct usage_record *record, const char *name, const char *version)
{
    GString *text = g_string_new(NULL);
    g_autofree char *data = NULL;
    for (bool can_shrink = true; !data; g_string_truncate(text, 0)) {
        if (!can_shrink) { /* No cluster comes to this, but the loop must end. */
            g_array_set_size(record->periods, 0);
            g_array_set_size(record->recent, 0);
            g_array_set_size(record->gangs, 0);
            g_array_set_size(record->runs, 0);
        }
        usage_append_json(text, record);
        data = pack(text);
        can_shrink = data || usage_record_shrink(record);
    }
    struct json_writer writer = {.out = text};
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "apiVersion", "v1");
    json_write_string(&writer, "kind", "ConfigMap");
    json_begin_object(&writer, "metadata");
    json_write_string(&writer, "name", name);
    if (version)
        json_write_string(&writer, "resourceVersion", version);
    json_write_raw(&writer, "labels",
                   "{\"app.kubernetes.io/name\":\"muster\",\"app.kubernetes.io/component\":\"usage\"}");
    json_end_object(&writer);
    json_begin_object(&writer, "binaryData");
    json_write_string(&writer, USAGE_DATA_KEY, data);
    json_end_object(&writer);
    json_end_object(&writer);
    return g_string_free(text, false);
}

static bool read_time(struct json object, const char *key, int64_t *time_ms, GError **error)
{
    return (json_integer(json_get(object, key), time_ms) && *time_ms >= 0 && *time_ms <= TIME_MAX_MS) ||
           error_set(error, "%s: not a time", key);
}

static bool read_use(struct json value, const char *key, double *use, GError **error)
{
    *use = json_double_or(value, -1);
    return (*use >= 0 && *use <= USE_MAX) || error_set(error, "%s: not an amount", key);
}

static bool read_rows(struct json object, symbols names, GArray *rows, GError **error)
{
    enum { USED = USAGE_KEY_COUNT, LOST, COLUMN_COUNT };
    struct json cells[COLUMN_COUNT];
    uint32_t count = json_count(json_get(object, "used"));
    for (int column = 0; column < COLUMN_COUNT; column++) {
        const char *key = column == USED ? "used" : column == LOST ? "lost" : key_names[column];
        if (json_type(json_get(object, key)) != JSON_ARRAY || json_count(json_get(object, key)) != count)
            return error_set(error, "%s: not a list with an item for each row", key);
        cells[column] = json_first(json_get(object, key));
    }
    for (uint32_t i = 0; i < count; i++) {
        struct usage_row row;
        for (int column = 0; column < USAGE_KEY_COUNT; column++) {
            int64_t place = json_integer_or(cells[column], -1);
            if (place < 0 || place >= names.count)
                return error_set(error, "%s: no such name", key_names[column]);
            row.key[column] = names.items[place];
        }
        if (!read_use(cells[USED], "used", &row.used, error) || !read_use(cells[LOST], "lost", &row.lost, error))
            return false;
        usage_rows_add(rows, &row);
        for (int column = 0; column < COLUMN_COUNT; column++)
            cells[column] = json_next(cells[column]);
    }
    return true;
}

static bool read_periods(struct json list, symbols names, struct usage_record *record, GError **error)
{
    if (json_type(list) != JSON_ARRAY || json_count(list) > PERIODS_MAX)
        return error_set(error, "periods: not a list of at most %d", PERIODS_MAX);
    int64_t last_ms = 0;
    JSON_FOR_EACH (item, list) {
        g_autoptr(GArray) rows = usage_rows_create();
        struct usage_period period = {.rows = rows};
        if (!read_time(item, "from", &period.from_ms, error) || !read_time(item, "until", &period.until_ms, error) ||
            !read_rows(json_get(item, "rows"), names, rows, error))
            return false;
        if (period.from_ms < last_ms || period.until_ms <= period.from_ms)
            return error_set(error, "periods: not in order");
        last_ms = period.until_ms;
        struct usage_period kept = {period.from_ms, period.until_ms, g_steal_pointer(&rows)};
        g_array_append_val(record->periods, kept);
    }
    return true;
}

static bool read_backoff(struct json object, struct backoff *backoff, GError **error)
{
    int64_t setbacks = json_integer_or(json_get(object, "setbacks"), -1);
    if (setbacks < 0 || setbacks > UINT8_MAX)
        return error_set(error, "setbacks: not a count");
    backoff->setbacks = setbacks;
    return read_time(object, "until", &backoff->until_ms, error);
}

static bool read_id(struct json object, uint64_t *id, GError **error)
{
    return g_ascii_string_to_unsigned(json_string_or(json_get(object, "id"), ""), 16, 0, UINT64_MAX, id, NULL) ||
           error_set(error, "id: not a hexadecimal number");
}

static bool read_runs(struct json list, GArray *runs, GError **error)
{
    if (json_count(list) > HISTORIES_MAX)
        return error_set(error, "runs: not a list of at most %d", HISTORIES_MAX);
    JSON_FOR_EACH (item, list) {
        struct run_history history = {0};
        if (!read_id(item, &history.id, error))
            return false;
        int count = 0;
        JSON_FOR_EACH (run, json_get(item, "seconds")) {
            int64_t seconds = json_integer_or(run, 0);
            if (count == HISTORY_RUNS || seconds <= 0 || seconds > UINT32_MAX)
                return error_set(error, "seconds: not a list of at most %d run times", HISTORY_RUNS);
            history.seconds[count++] = seconds;
        }
        g_array_append_val(runs, history);
    }
    return true;
}

static bool read_gangs(struct json list, GArray *gangs, GError **error)
{
    JSON_FOR_EACH (item, list) {
        struct gang_memory gang = {0};
        if (!read_id(item, &gang.id, error) || !read_time(item, "reclaimed", &gang.reclaimed_ms, error) ||
            (json_present(json_get(item, "promise")) && !read_time(item, "promise", &gang.promise_ms, error)) ||
            !read_backoff(json_get(item, "holding"), &gang.holding, error) ||
            !read_backoff(json_get(item, "preempting"), &gang.preempting, error))
            return false;
        g_array_append_val(gangs, gang);
    }
    return true;
}

static bool read_record(struct json root, struct usage_record *record, GError **error)
{
    g_autoptr(owned_arena) arena = arena_create();
    symbols names;
    SLICE_RESERVE(arena, names, json_count(json_get(root, "names")));
    JSON_FOR_EACH (name, json_get(root, "names")) {
        if (!json_string(name) || strlen(json_string(name)) > NAME_BYTES_MAX)
            return error_set(error, "names: not a string of at most %d bytes", NAME_BYTES_MAX);
        *SLICE_PUSH(names) = arena_symbol(arena, json_string(name));
    }
    return read_time(root, "through", &record->through_ms, error) &&
           read_periods(json_get(root, "periods"), names, record, error) &&
           read_rows(json_get(root, "recent"), names, record->recent, error) &&
           read_use(json_get(root, "window"), "window", &record->window_s, error) &&
           read_time(root, "idlingPaid", &record->idling_paid_ms, error) &&
           read_gangs(json_get(root, "gangs"), record->gangs, error) &&
           read_runs(json_get(root, "runs"), record->runs, error);
}

enum usage_reading usage_parse_json(const char *text, size_t length, struct usage_record **record, GError **error)
{
    g_autoptr(owned_json_parser) parser = json_parser_create();
    struct json root;
    *record = NULL;
    if (!json_parse(parser, text, length, &root, error))
        return USAGE_DAMAGED;
    int64_t version = json_integer_or(json_get(root, "version"), 0);
    if (version != USAGE_FORMAT_VERSION) {
        (void)error_set(error, "version: %" PRId64 ", and this Muster reads %d", version, USAGE_FORMAT_VERSION);
        return version > USAGE_FORMAT_VERSION ? USAGE_TOO_NEW : USAGE_DAMAGED;
    }
    *record = usage_record_create();
    if (!read_record(root, *record, error))
        g_clear_pointer(record, usage_record_destroy);
    return *record ? USAGE_READ : USAGE_DAMAGED;
}

static bool unpack(const char *data, GString *text, GError **error)
{
    if (!data)
        return error_set(error, "it has no binaryData " USAGE_DATA_KEY);
    gsize length;
    g_autofree guchar *packed = g_base64_decode(data, &length);
    z_stream stream = {.next_in = packed, .avail_in = length};
    int status = inflateInit2(&stream, GZIP_WINDOW_BITS);
    while (status == Z_OK && stream.total_out <= USAGE_TEXT_BYTES_MAX) {
        g_string_set_size(text, stream.total_out + CHUNK_BYTES);
        stream.next_out = (Bytef *)text->str + stream.total_out;
        stream.avail_out = CHUNK_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    g_string_truncate(text, stream.total_out);
    if (stream.total_out > USAGE_TEXT_BYTES_MAX)
        return error_set(error, USAGE_DATA_KEY ": larger than the limit of %d MiB", USAGE_TEXT_BYTES_MAX >> 20);
    return status == Z_STREAM_END || error_set(error, USAGE_DATA_KEY ": not whole gzip data");
}

enum usage_reading usage_decode(struct json config_map, struct usage_record **record, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    *record = NULL;
    return unpack(json_string(json_get(json_get(config_map, "binaryData"), USAGE_DATA_KEY)), text, error)
               ? usage_parse_json(text->str, text->len, record, error)
               : USAGE_DAMAGED;
}

char *usage_archive_name(const char *name, int month)
{
    return g_strdup_printf("%s-%d", name, month % USAGE_MONTHS);
}
