// An item's own words, and those of people about it. See dashboard.proto.
#ifndef PLATY_COORDINATOR_DASHBOARD_ITEM_TEXT_H_
#define PLATY_COORDINATOR_DASHBOARD_ITEM_TEXT_H_

#include "coordinator/handlers/services.h"
#include "platy/v1/dashboard.pb.h"

namespace platy::dashboard {

absl::StatusOr<v1::DescribeItemResponse> DescribeItem(Services& services,
                                                      const v1::DescribeItemRequest& request,
                                                      rpc::Call& call);
absl::StatusOr<v1::SaveItemResponse> SaveItem(Services& services,
                                              const v1::SaveItemRequest& request, rpc::Call& call);

}  // namespace platy::dashboard

#endif  // PLATY_COORDINATOR_DASHBOARD_ITEM_TEXT_H_
