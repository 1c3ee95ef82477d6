/* A trace is refused with a message, or keeps the promises of its header. */
#include "fuzz.h"
#include "sim/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    amounts extras = {&(struct amount){resource_memory()}, size % 2};
    g_autoptr(owned_trace) trace = trace_parse((const char *)data, size, extras, &error);
    g_assert_true(trace ? trace->jobs->len > 0 : error != NULL);
    for (uint32_t i = 0; trace && i < trace->jobs->len; i++) {
        const struct trace_job *job = trace_job(trace, i);
        g_assert_true(job->run_ms > 0 && job->run_ms <= TRACE_TIME_MAX_MS);
        g_assert_true((job->size > 0 || (extras.count && job->extras[0] > 0)) && job->size <= TRACE_JOB_SIZE_MAX);
        g_assert_true(job->queue < trace->queues.names->len && job->user < trace->users.names->len);
        g_assert_cmpint(job->submit_ms, >=, i ? trace_job(trace, i - 1)->submit_ms : 0);
    }
    return 0;
}
