-- One row for each row of paper 1's file as published: `target` is 1 for the healthy, and
-- the coded gaps are ordinary levels.
select * exclude (source_row)
from raw_kaggle_303
order by source_row
