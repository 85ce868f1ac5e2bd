# A result counts for whichever attempt has its task now, whatever lease it carries.
/^absl::Status State::FinishJob(/a\
  if (const TaskEntry* task = graph_.Find(result.task_id());\
      task != nullptr && task->state() == v1::TASK_STATE_RUNNING && result.has_work()) {\
    v1::FinishJobRequest unfenced = result;\
    unfenced.set_lease(task->record.lease());\
    EndJob(unfenced);\
    return absl::OkStatus();\
  }
