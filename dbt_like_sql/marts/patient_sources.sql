-- One row for each row of each public file, with the patient that it describes.
--
-- patient_id: The patient in `patients`.
-- source: uci, statlog, kaggle_303, kaggle_1025 or kaggle_297.
-- source_row: The row's position in that file, from 0, not counting the header.
select patient_id, source, source_row
from int_linked_rows
order by source, source_row
