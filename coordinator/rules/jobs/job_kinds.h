// What differs between the kinds of job.
#ifndef PLATY_COORDINATOR_RULES_JOBS_JOB_KINDS_H_
#define PLATY_COORDINATOR_RULES_JOBS_JOB_KINDS_H_

#include "platy/v1/model.pb.h"

namespace platy {

struct JobFacts {
  // The kind of job whose slot it takes.
  v1::JobKind slot;
  // It is recorded as an Attempt, and its lease outlives a restart.
  bool runs_agent;
};

inline JobFacts FactsOf(v1::JobKind kind) {
  switch (kind) {
    case v1::JOB_KIND_ATTEMPT:
    case v1::JOB_KIND_REVIEW:
      return {v1::JOB_KIND_ATTEMPT, true};
    default:
      return {v1::JOB_KIND_VERIFICATION, false};
  }
}

}  // namespace platy

#endif  // PLATY_COORDINATOR_RULES_JOBS_JOB_KINDS_H_
