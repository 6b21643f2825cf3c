-- One row for each row of paper 2's three files, stacked as published: 303 patients in two
-- codings, most of them under both labels.
select * exclude (position, patient_id)
from int_stacked_rows
order by position
