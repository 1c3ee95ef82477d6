extern "C" {
#include "json/tape.h"
}

#include <simdjson.h>

static_assert(simdjson::SIMDJSON_PADDING <= 64, "JSON_PADDING_BYTES is too small");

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

const char *tape_read(tape_reader *reader, const char *text, size_t length, bool padded, tape *tape)
{
    simdjson::error_code failure = reader->parser.parse(text, length, !padded).error();
    if (failure != simdjson::SUCCESS)
        return simdjson::error_message(failure);
    tape->words = reader->parser.doc.tape.get();
    tape->strings = reinterpret_cast<const char *>(reader->parser.doc.string_buf.get());
    return nullptr;
}
