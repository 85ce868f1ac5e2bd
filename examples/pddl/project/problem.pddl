(define (problem name-to-full-name)
  (:domain column-change)
  (:objects signup admin billing - service
            name full_name - column)
  (:init (exists-in-schema name) (filled name) (replaces full_name name)
         (writes signup name)
         (writes admin name) (reads admin name)
         (reads billing name))
  (:goal (and (filled full_name) (not (exists-in-schema name)))))
