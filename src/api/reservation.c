/* A Reservation: reading it, and writing its status. */
#include "api/encode.h"
#include "api/encode/body.h"
#include "api/specs.h"
#include "api/syntax/times.h"

/* The status is ours to mend, so nothing in it is a problem. */
static uint64_t digest_stored(struct json stored)
{
    struct overlap overlaps[OVERLAPS_LISTED_MAX];
    struct reservation_status status = {
        .nodes = json_integer_or(json_get(stored, "nodes"), 0),
        .overlap_count = json_integer_or(json_get(stored, "overlappingGangs"), 0),
        .overlaps = {overlaps},
        .problem = json_string(json_get(stored, "message")),
    };
    while (!json_string_is(json_get(stored, "phase"), reservation_phase_name(status.phase)))
        if (status.phase++ == RESERVATION_INVALID)
            return 0;
    JSON_FOR_EACH (item, json_get(stored, "overlapping")) {
        if (status.overlaps.count == OVERLAPS_LISTED_MAX)
            return 0;
        struct overlap *overlap = SLICE_PUSH(status.overlaps);
        *overlap = (struct overlap){json_string(json_get(item, "namespace")), json_string(json_get(item, "name")),
                                    json_string(json_get(item, "queue")), json_integer_or(json_get(item, "pods"), 0),
                                    .stays = json_string(json_get(item, "notEvictedBecause"))};
        if (!time_parse(json_string(json_get(item, "until")), &overlap->until_ms))
            overlap->until_ms = NEVER;
    }
    return reservation_status_digest(&status);
}

void read_reservation(struct reader *reader, void *spec)
{
    struct reservation_spec *reservation = spec;
    struct json given = read_required(reader, reader->root, "spec"), queues, lead, evict;
    READ_FIELDS(reader, given, {"queues", &queues}, {"leadTime", &lead}, {"evict", &evict});
    reservation->start_ms = read_time(reader, read_required(reader, given, "start"));
    struct json end = read_required(reader, given, "end"), selector = read_required(reader, given, "nodeSelector");
    reservation->end_ms = read_time(reader, end);
    if (json_present(end) && reservation->end_ms <= reservation->start_ms)
        reader_expected(reader, end, "after spec.start");
    reservation->selector = read_selector(reader, selector, 0);
    if (json_present(selector) && !reservation->selector.all.count)
        reader_refuse(reader, selector, "needs matchLabels or matchExpressions, or it would take every node");
    reservation->queues = read_symbols(reader, queues);
    reservation->lead_ms = json_present(lead) ? read_duration(reader, lead) : DEFAULT_LEAD_TIME_MS;
    reservation->evicts = read_boolean(reader, evict, false);
    reservation->stored_digest = digest_stored(json_get(reader->root, "status"));
}

void encode_reservation_status(struct api_request *request, const struct object *reservation,
                               const struct reservation_status *status)
{
    struct json_writer writer = body_begin_patch(reservation, false);
    json_begin_object(&writer, "status");
    json_write_string(&writer, "phase", reservation_phase_name(status->phase));
    json_write_string(&writer, "message", status->problem);
    json_write_integer(&writer, "nodes", status->nodes);
    json_write_integer(&writer, "overlappingGangs", status->overlap_count);
    json_begin_array(&writer, "overlapping");
    SLICE_FOR_EACH (overlap, status->overlaps) {
        json_begin_object(&writer, NULL);
        json_write_string(&writer, "namespace", overlap->namespace);
        json_write_string(&writer, "name", overlap->name);
        json_write_string(&writer, "queue", overlap->queue);
        json_write_integer(&writer, "pods", overlap->pods);
        if (overlap->until_ms != NEVER)
            body_write_time(&writer, "until", overlap->until_ms);
        if (overlap->stays)
            json_write_string(&writer, "notEvictedBecause", overlap->stays);
        json_end_object(&writer);
    }
    json_end_array(&writer);
    json_end_object(&writer);
    body_end(request, &writer, "PATCH", CONTENT_MERGE_PATCH, object_path(reservation, NULL, "status"));
}
