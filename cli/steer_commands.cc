#include "cli/commands.h"
#include "cli/connection.h"
#include "cli/output.h"
#include "platy/v1/run.pb.h"

namespace platy::cli {
namespace {

template <typename Response, typename Request>
Result Steer(const Arguments& arguments, Request request) {
  request.set_item_id(arguments.id);
  ASSIGN_OR_RETURN(const auto response, Ask<Response>(arguments.root, request));
  const v1::Outcome& outcome = response.outcome();
  const bool done = outcome.status() == v1::OUTCOME_STATUS_COMPLETED;
  if (arguments.json) {
    PrintJson(outcome);
  } else {
    done ? Print(outcome.summary() + "\n") : Say(outcome.summary());
  }
  return done ? kDone : kFailed;
}

}  // namespace

Result Retry(const Arguments& arguments) {
  v1::RetryItemRequest request;
  request.set_fresh(arguments.fresh);
  return Steer<v1::RetryItemResponse>(arguments, request);
}

Result Cancel(const Arguments& arguments) {
  return Steer<v1::CancelItemResponse>(arguments, v1::CancelItemRequest());
}

Result Approve(const Arguments& arguments) {
  return Steer<v1::ApprovePlanResponse>(arguments, v1::ApprovePlanRequest());
}

}  // namespace platy::cli
