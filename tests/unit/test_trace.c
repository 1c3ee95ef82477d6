#include "sim/trace.h"
#include "support/test.h"

#include <string.h>

#define HEADER "submit,duration,estimate,gpus,pods,priority,queue\n"
#define CLEAN HEADER "0,60.500,120,8,0,0,vision\n30,3600,0,16,4,-5,default\n"
#define SWF_JOB(submit, run, allocated, requested, estimate, queue)                                                    \
    " 1 " #submit " 0 " #run " " #allocated " -1 -1 " #requested " " #estimate " -1 1 1 1 -1 " #queue " -1 -1 -1\n"

/* The trace as clean CSV, or the error. */
static char *read_back_with(const void *bytes, size_t length, amounts extras)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(owned_trace) trace = trace_parse(bytes, length, extras, &error);
    GString *text = g_string_new(error ? error->message : NULL);
    if (trace)
        trace_write_csv(trace, text);
    return g_string_free(text, false);
}

static char *read_back(const void *bytes, size_t length)
{
    return read_back_with(bytes, length, (amounts){0});
}

static void assert_reads_as(const void *bytes, size_t length, const char *want)
{
    g_autofree char *got = read_back(bytes, length);
    assert_string_equal(got, want);
}

TEST(csv_as_people_save_it_reads_like_a_clean_one)
{
    static const char *const files[] = {
        CLEAN,
        "\xef\xbb\xbf" CLEAN,
        "submit,duration,estimate,gpus,pods,priority,queue\r\n0,60.5,120,8,,,vision\r\n30,3600,,16,4,-5,",
        "submit,duration,estimate,gpus,pods,priority,queue\r0,60.5,120,8,,,vision\r30,3600,,16,4,-5\r",
        "sep=;\nSubmit Time;Run-Time;Time "
        "Limit;NUM_GPUS;Pods;Priority;Tenant\n0;60,5;2m;8;;;vision\n30;1h;-1;16;4;-5;\n",
        "Jobs of \"May,,,\n,,,\n\n" HEADER "\n0,60.5,120,8,0,0,vision,,\n,,,,,,\n# paused\n" HEADER
        "30,3600,0,16,4,-5,\n\n",
        "queue\tgpus\tcpus\tduration\tsubmit\testimate\tpods\tpriority\n\t16\t1\t3600\t130\t\t4\t-5\n"
        "vision\t8.0\t96\t60.5\t100\t120\n",
        "\"note\", \"submit\", \"duration\", \"estimate\", \"gpus\", \"pods\", \"priority\", \"queue\"\n"
        "\"two\nlines, \"\"quoted\"\"\", \"2017-10-09 07:01\", 60.5, 120, 8, , , \"vision\"\n"
        ",2017-10-09T09:01:30+02:00,3600,,16,4,-5,\n",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        assert_reads_as(files[i], strlen(files[i]), CLEAN);
}

TEST(utf16_is_known_by_its_mark)
{
    static const char *const encodings[] = {"UTF-16LE", "UTF-16BE"};
    for (size_t i = 0; i < G_N_ELEMENTS(encodings); i++) {
        gsize length;
        g_autofree char *bytes = g_convert("\xef\xbb\xbf" CLEAN, -1, encodings[i], "UTF-8", NULL, &length, NULL);
        assert_reads_as(bytes, length, CLEAN);
        g_autofree char *unmarked = read_back(bytes + 2, length - 2);
        assert_contains(unmarked, "UTF-16 without a byte-order mark");
    }
}

TEST(what_a_spreadsheet_wrote_is_read_rightly_or_refused)
{
    static const char *const cases[][2] = {
        {"submit;duration;gpus\n0;3.600;1\n", "line 2: duration \"3.600\": between semicolons the point may mark"},
        {"submit;duration;gpus\n0;3.6;1\n0;3.6000;1\n0;0.600;1\n", "0,3.600,0,1,0,0,default\n0,0.600,"},
        {"submit,duration,gpus\n0,3.600,1\n", "0,3.600,0,1"},
        {"submit,duration,gpus\n43017.29,60,1\n43018.5,60,1\n", "line 1: submit: times such as 43017.29 may be a"},
        {"submit;duration;gpus\n43017;60;1\n43020;60;1\n", "a spreadsheet's dates"},
        {"submit,duration,gpus\n43017s,60,1\n43020,60,1\n", "\n3,60,"},
        {"submit,duration,gpus\n36000,60,1\n54000,60,1\n", "\n18000,60,"},
        {"submit,duration,gpus\n0,1,1\n#N/A,60,1\n", "line 3: submit \"#N/A\": "},
        {"submit,duration,gpus\n0,1,1\n#####,60,1\n", "line 3: submit \"#####\": "},
        {"note,submit,duration,gpus\n#REF!,0,60,1\n", "\n0,60,0,1"},
        {"submit,duration,gpus\n#TODO\n# May, June\n#0,9,9\n5,1,1\n", "queue\n0,1,0,1,0,0,default\n"},
        {"submit,duration,gpus,queue\n0,1,1,=HYPERLINK(\"x\")\n", ",\"'=HYPERLINK(\"\"x\"\")\"\n"},
        {"submit,duration,gpus,note\n0,1,1,\"a\" b\n0,1,1,\"c\"\n", "line 2: a quote is never closed, or text follows"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *got = read_back(cases[i][0], strlen(cases[i][0]));
        assert_contains(got, cases[i][1]);
    }
}

#define SACCT "JobID|Submit|Elapsed|Timelimit|AllocTRES|Account|User\n"

TEST(sacct_gives_jobs_and_not_their_steps)
{
    static const struct {
        const char *text, *want;
        uint32_t extras;
    } cases[] = {
        {SACCT "7|2025-03-01T10:00:00|1-02:00:00|2-00:00:00|cpu=8,gres/gpu:a100=4,gres/gpu=4,gres/gpumem=9G|ml|ann\n"
               "7.batch|2025-03-01T10:00:05|1-02:00:00||cpu=8,gres/gpu=4|ml|\n"
               "8_[1-9]|2025-03-01T10:00:10|00:00:00|UNLIMITED||ml|bob\r\n\n" SACCT
               "9|2025-03-01T10:00:20|00:10:00|Partition_Limit|cpu=2,mem=1G|ml|bob\n"
               "10_1|2025-03-01T10:01:00|05:30|30:00|gres/gpu:a=1,gres/gpu:b=2|\"nlp|bob\n",
         "gpus,pods,priority,queue,user\n0,93600,172800,4,0,0,ml,ann\n60,330,1800,3,0,0,\"\"\"nlp\",bob\n"},
        {"JobIDRaw|Partition|Submit|Start|End|NCPUS|TimelimitRaw|\n1|cpu|100|160|200|64|5|\n2|cpu|100|None|200|1|5|\n"
         "3|cpu|100|160|Unknown|1|5|\n4|cpu|101|101|102|2||\n",
         "cpus,pods,priority,queue\n0,40,300,64,0,0,cpu\n1,1,0,2,0,0,cpu\n"},
        {SACCT "1|0|9||cpu=3,gres/gpu=1,mem=1.50G||\n", "0,9,0,1,0,0,default,1536Mi,3\n", 2},
        {"JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n", "line 1: the header has no column Submit; run"},
        {SACCT "1|0|9|||a|b|c\n", "line 2: 8 fields, where the header has 7"},
        {SACCT "1|0|1-02||cpu=1||\n", "line 2: Elapsed \"1-02\": not a time"},
        {SACCT "1|0|9||8||\n", "line 2: AllocTRES \"8\": not a list"},
    };
    struct amount extras[] = {{resource_memory()}, {resource_cpu()}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *got = read_back_with(cases[i].text, strlen(cases[i].text), (amounts){extras, cases[i].extras});
        assert_contains(got, cases[i].want);
    }
}

TEST(the_columns_of_the_philly_file_are_known)
{
    const char *text = "timestamp,duration,num_gpus,gpu_time,cluster\n2017-10-09 07:01:55,66.0,1,66.0,11cb48\n"
                       "2017-10-09 06:13:03,2951.0,2,5902.0,6214e9\n";
    assert_reads_as(text, strlen(text), HEADER "0,2951,0,2,0,0,6214e9\n2932,66,0,1,0,0,11cb48\n");
}

TEST(swf_gives_jobs_and_the_machine)
{
    const char *text = "Log of 1996\n; Computer: SP2\n; MaxNodes: 16\n; MaxProcs: 128\n;\n\n" //
        SWF_JOB(100, 50, 4, 6, 60, -1) SWF_JOB(110, -1, 4, 4, 60, 2) "; a remark\r\n\r\n"     //
        SWF_JOB(120, 70, 3, -1, -1, 2) SWF_JOB(130, 70, -1, -1, 60, 2);
    assert_reads_as(
        text, strlen(text),
        "submit,duration,estimate,cpus,pods,priority,queue,user\n0,50,60,6,0,0,default,1\n20,70,0,3,0,0,2,1\n");
    g_autoptr(owned_trace) trace = trace_parse(text, strlen(text), (amounts){0}, NULL);
    assert_int_equal(trace->skipped, 2);
    assert_int_equal(trace->nodes, 16);
    assert_int_equal(trace->processors, 128);
}

TEST(users_pools_and_extras_are_read_and_saved)
{
    static const struct {
        const char *text, *want;
        uint32_t extras;
    } cases[] = {
        {"submit,duration,gpus,User,Pool\n0,1,1,=ann,h100\n0,1,1,'-bob\n0,1,1\n",
         "queue,user,pool\n0,1,0,1,0,0,default,'=ann,h100\n0,1,0,1,0,0,default,'-bob,\n0,1,0,1,0,0,default,default,\n"},
        {"submit,duration,gpus,user,namespace\n0,1,1,ann,ml\n", "queue,namespace,user\n0,1,0,1,0,0,default,ml,ann\n"},
        {"submit,duration,gpus,Job Name\n0,1,1,train-7\n", "queue,name\n0,1,0,1,0,0,default,train-7\n"},
        {"submit;duration;gpus;num_cpus;Memory\n0;1;1;0,5;2Gi\n0;1;0;3;\n0;1;0;0;0\n",
         "queue,memory,cpu\n0,1,0,1,0,0,default,2Gi,500m\n0,1,0,0,0,0,default,0,3\n", 2},
        {"1 0 0 5 4 -1 9 4 60 512 1 7 1 -1 -1 -1 -1 -1\n", "0,5,60,4,0,0,default,7,2Mi\n", 1},
        {SWF_JOB(0, 5, 4, 4, 60, 1), "line 1: Standard Workload Format gives memory besides processors, but no cpu", 2},
        {"submit,duration,gpus,memory\n0,1,1,2 GB\n", "line 2: memory \"2 GB\": ", 1},
        {"submit;duration;gpus;memory\n0;1;1;1,500\n", "the comma may mark decimals or thousands", 1},
        {"submit,duration,gpus,memory,cpus,cpu\n", "two columns give \"cpu\"", 2},
    };
    struct amount extras[] = {{resource_memory()}, {resource_cpu()}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *got = read_back_with(cases[i].text, strlen(cases[i].text), (amounts){extras, cases[i].extras});
        assert_contains(got, cases[i].want);
    }
}

TEST(errors_name_the_line_and_the_cause)
{
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"", "neither Standard Workload Format"},
        {"kind: Pod\n", "neither Standard Workload Format"},
        {"Title\nsubmit,length,gpus\n1,2,3\n", "line 2: the header has no column \"duration\""},
        {"submit,duration,memory\n1,2,3\n", "line 1: the header has no column \"gpus\" or \"cpus\""},
        {"submit,duration,gpus,queue,cluster\n", "line 1: two columns give \"queue\""},
        {"submit,duration,gpus\n1,0,1\n", "no job with a run time and a size"},
        {"submit,duration,gpus\n\n1,2\n", "line 3: 2 fields, where the header has 3"},
        {"submit,duration,gpus\n1,2,5,3\n", "line 2: 4 fields, where the header has 3"},
        {"submit,duration,gpus\n1,2,0.5\n", "line 2: gpus \"0.5\": not a whole number"},
        {"submit,duration,gpus\n1,2,1e9\n", "above the limit of 1000000"},
        {"submit,duration,gpus\n1,nan,1\n", "duration \"nan\": neither seconds nor a duration"},
        {"submit,duration,gpus\n1,1e999,1\n", "not a number"},
        {"submit,duration,gpus\n1700000000000,1,1\n", "times are in seconds"},
        {"submit,duration,gpus\n,1,1\n", "submit \"\": every job needs one"},
        {"submit,duration,gpus\n-4,1,1\n", "below 0"},
        {"submit;duration;gpus\n0;1,500;1\n", "the comma may mark decimals or thousands"},
        {"submit,duration,gpus\n09/10/2017 07:01,1,1\n", "day and month cannot be told apart"},
        {"submit,duration,gpus\n5,1,1\n2017-10-09 07:01:55,1,1\n",
         "line 3: submit \"2017-10-09 07:01:55\": the column"},
        {"submit,duration,gpus,note\n1,1,1,\"a\nb\"\n1,1,1,\"c\n", "line 4: a quote is never closed"},
        {"submit,duration,gpus,pods\n1,1,2,3\n", "a job of size 2 cannot have 3 pods"},
        {"submit,duration,gpus,priority\n1,1,2,3e10\n", "not a whole number of 32 bits"},
        {"submit,duration,gpus\n1,1,\x1b[2J\n", "gpus \"\\u001b[2J\""},
        {"; x\n1 0 0 5 4 -1\n", "line 2: 6 fields, where Standard Workload Format has 18"},
        {SWF_JOB(0, 5, 4, 4, 60, 1) "oops\n", "line 2: 1 fields"},
        {SWF_JOB(0, 5x, 4, 4, 60, 1), "line 1: run time \"5x\": not a number"},
        {SWF_JOB(-1, 5, 4, 4, 60, 1), "submit time \"-1\": unknown"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *got = read_back(cases[i].text, strlen(cases[i].text));
        assert_contains(got, cases[i].want);
    }
    g_autofree char *binary = read_back("PK\3\4\0\0", 6);
    assert_contains(binary, "not text");
}

TEST(a_generated_trace_follows_its_seed_and_survives_saving)
{
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) other = g_string_new(NULL);
    struct trace_recipe recipe = {2000, 7, .pools = {&(struct trace_pool){"", 16, 8}, 1}};
    g_autoptr(owned_trace) trace = trace_generate(&recipe);
    recipe.seed++;
    g_autoptr(owned_trace) other_trace = trace_generate(&recipe);
    trace_write_csv(trace, first);
    trace_write_csv(other_trace, other);
    assert_string_not_equal(first->str, other->str);
    assert_reads_as(first->str, first->len, first->str);

    double work_ms = 0;
    for (uint32_t i = 0; i < trace->jobs->len; i++) {
        assert_in_range(trace_job(trace, i)->size, 1, 16 * 8);
        assert_true(trace_job(trace, i)->estimate_ms >= trace_job(trace, i)->run_ms);
        work_ms += (double)trace_job(trace, i)->run_ms * trace_job(trace, i)->size;
    }
    assert_float_equal(work_ms / (16 * 8) / (double)trace_job(trace, 1999)->submit_ms, 0.9, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_as_people_save_it_reads_like_a_clean_one),
        cmocka_unit_test(utf16_is_known_by_its_mark),
        cmocka_unit_test(what_a_spreadsheet_wrote_is_read_rightly_or_refused),
        cmocka_unit_test(sacct_gives_jobs_and_not_their_steps),
        cmocka_unit_test(the_columns_of_the_philly_file_are_known),
        cmocka_unit_test(swf_gives_jobs_and_the_machine),
        cmocka_unit_test(users_pools_and_extras_are_read_and_saved),
        cmocka_unit_test(errors_name_the_line_and_the_cause),
        cmocka_unit_test(a_generated_trace_follows_its_seed_and_survives_saving),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
