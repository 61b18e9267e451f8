/* How the host's daemon takes and answers calls on a request page, also a corrupt one. */
#include <errno.h>
#include <signal.h>

#include "common/tests/unit.h"
#include "scheduler/host/calls.h"

static void ask(lb_service_slot *slot, int service, int argument)
{
    slot->request = (lb_service_request){service, argument, 5, 5};
    slot->state = LB_SERVICE_SLOT_ASKED;
}

static void a_call_is_taken_once_and_answered_alone(void **state)
{
    (void)state;
    static lb_request_page page;
    lb_calls calls = {.page = &page};
    lb_service_request requests[LB_SERVICE_SLOTS];
    ask(&page.slots[0], LB_SERVICE_INPUT, 0);
    ask(&page.slots[3], LB_SERVICE_YIELD, 0);
    ask(&page.slots[4], LB_SERVICE_CRASH, NSIG);
    assert_int_equal(lb_calls_take(&calls, requests), 2);
    assert_int_equal(page.slots[4].error, EINVAL);
    page.slots[0].request.service = LB_SERVICE_YIELD; /* too late */
    assert_int_equal(lb_calls_take(&calls, requests), 0);
    lb_calls_answer(&calls, LB_SERVICE_YIELD, &(lb_gang_description){.slices = 7});
    assert_int_equal(page.slots[0].state, LB_SERVICE_SLOT_ASKED);
    assert_int_equal(page.slots[3].state, LB_SERVICE_SLOT_ANSWERED);
    assert_int_equal(page.slots[3].description.slices, 7);
    assert_true(lb_calls_are_open(&calls, LB_SERVICE_INPUT));
    assert_false(lb_calls_are_open(&calls, LB_SERVICE_YIELD));
}

static void nothing_senseless_comes_out_of_a_page_of_noise(void **state)
{
    (void)state;
    static lb_request_page page;
    uint64_t seed = 41;
    size_t taken = 0;
    for (int round = 0; round < 8000; round++) {
        for (size_t i = 0; i < sizeof page; i++)
            ((uint8_t *)&page)[i] = (uint8_t)unit_random(&seed);
        for (size_t i = 0; i < LB_SERVICE_SLOTS; i++) {
            page.slots[i].state %= 5;
            page.slots[i].request.service %= 12;
            page.slots[i].request.argument %= round % 2 ? 2 : 200;
        }
        page.answer.state %= 7;
        lb_calls calls = {.page = &page};
        lb_service_request requests[LB_SERVICE_SLOTS];
        for (size_t count = lb_calls_take(&calls, requests); count-- > 0; taken++) {
            assert_in_range(requests[count].service, 1, LB_SERVICE_END - 1);
            assert_in_range(requests[count].argument, 0, NSIG - 1);
            assert_true(requests[count].process > 0);
        }
        lb_probe_answer answer = lb_calls_probe(&calls, page.answered);
        assert_in_range(answer.state, LB_RANK_BUSY, LB_RANK_FINALIZES);
        for (const char *at = answer.text; *at; at++)
            assert_true(*at == '\n' || (*at >= ' ' && *at <= '~'));
    }
    assert_true(taken > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_is_taken_once_and_answered_alone),
        cmocka_unit_test(nothing_senseless_comes_out_of_a_page_of_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
