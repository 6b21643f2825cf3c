-- Each row of each source links to exactly one patient.
select source, source_row, count(patient_id) as patient_count
from patient_sources
group by source, source_row
having count(patient_id) <> 1
