; Replacing a database column that running services use, without downtime.
(define (domain column-change)
  (:requirements :typing :negative-preconditions :universal-preconditions)
  (:types service column)
  (:predicates
    (exists-in-schema ?c - column)
    (filled ?c - column)              ; Every row has a value.
    (replaces ?new ?old - column)
    (reads ?s - service ?c - column)
    (writes ?s - service ?c - column))

  (:action add-column
    :parameters (?new - column)
    :precondition (not (exists-in-schema ?new))
    :effect (exists-in-schema ?new))

  (:action write-both
    :parameters (?service - service ?new ?old - column)
    :precondition (and (replaces ?new ?old) (exists-in-schema ?new) (writes ?service ?old))
    :effect (writes ?service ?new))

  ; A row written after the copy by a service that knows only the old column would be missed.
  (:action backfill
    :parameters (?new ?old - column)
    :precondition (and (replaces ?new ?old) (exists-in-schema ?new) (exists-in-schema ?old)
                       (forall (?s - service) (imply (writes ?s ?old) (writes ?s ?new))))
    :effect (filled ?new))

  (:action switch-reads
    :parameters (?service - service ?new ?old - column)
    :precondition (and (replaces ?new ?old) (filled ?new) (reads ?service ?old))
    :effect (and (reads ?service ?new) (not (reads ?service ?old))))

  (:action stop-writing
    :parameters (?service - service ?old - column)
    :precondition (and (writes ?service ?old) (forall (?s - service) (not (reads ?s ?old))))
    :effect (not (writes ?service ?old)))

  (:action drop-column
    :parameters (?old - column)
    :precondition (and (exists-in-schema ?old)
                       (forall (?s - service) (and (not (reads ?s ?old)) (not (writes ?s ?old)))))
    :effect (and (not (exists-in-schema ?old)) (not (filled ?old)))))
