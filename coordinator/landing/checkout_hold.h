// Keeps a person's git commands and a landing from running into each other.
#ifndef PLATY_COORDINATOR_LANDING_CHECKOUT_HOLD_H_
#define PLATY_COORDINATOR_LANDING_CHECKOUT_HOLD_H_

#include <optional>
#include <string>
#include <vector>

#include "coordinator/landing/checkout.h"

namespace platy {

// While it lives, it has the index lock of the working tree that has the branch, or else of the
// project's own, so that nobody switches to or from the branch.
class CheckoutHold {
 public:
  // Waits for commands that are under way to end.
  CheckoutHold(const git::Repository& repository, const std::string& branch,
               const std::string& retry_command);
  CheckoutHold(const CheckoutHold&) = delete;
  ~CheckoutHold();

  // UNAVAILABLE if the person is in the middle of something.
  const absl::Status& status() const { return status_; }
  // Null if no working tree has the branch.
  Checkout* checkout() { return has_branch_ ? &*locked_ : nullptr; }

 private:
  const std::vector<std::string> dirs_;
  absl::Status status_;
  std::optional<Checkout> locked_;
  bool has_branch_ = false;
};

}  // namespace platy

#endif  // PLATY_COORDINATOR_LANDING_CHECKOUT_HOLD_H_
