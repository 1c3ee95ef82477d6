extern "C" {
#include "json/tape.h"
}

#include <simdjson.h>

static_assert(simdjson::SIMDJSON_PADDING <= 64, "JSON_PADDING_BYTES is too small");

constexpr size_t SPARE_ROOM_BELOW_BYTES = 16 << 20;

struct tape_reader {
    simdjson::dom::parser parser;
};

tape_reader *tape_reader_create(size_t depth_max)
{
    auto *reader = new tape_reader;
    if (reader->parser.allocate(simdjson::dom::MINIMAL_DOCUMENT_CAPACITY, depth_max) != simdjson::SUCCESS)
        abort();
    return reader;
}

void tape_reader_destroy(tape_reader *reader)
{
    delete reader;
}

/* Left alone, simdjson makes its buffers anew for each page of a list that is a little longer than the last, and all
 * their memory is faulted in again. What is never touched costs nothing. */
static simdjson::error_code reserve(simdjson::dom::parser &parser, size_t length)
{
    if (length <= parser.doc.capacity() || length > SPARE_ROOM_BELOW_BYTES)
        return simdjson::SUCCESS;
    simdjson::error_code failure = parser.doc.allocate(2 * length);
    return failure != simdjson::SUCCESS ? failure : parser.allocate(2 * length, parser.max_depth());
}

const char *tape_read(tape_reader *reader, const char *text, size_t length, bool padded, tape *tape)
{
    simdjson::error_code failure = reserve(reader->parser, length);
    if (failure == simdjson::SUCCESS)
        failure = reader->parser.parse(text, length, !padded).error();
    if (failure != simdjson::SUCCESS)
        return simdjson::error_message(failure);
    tape->words = reader->parser.doc.tape.get();
    tape->strings = reinterpret_cast<const char *>(reader->parser.doc.string_buf.get());
    return nullptr;
}
