# Any assignment of a task may act for it.
s/assignment_id != current.id() || queued_again/false \&\& queued_again/
