"""The one parser of people's tables (CSV, TSV and Excel, however saved), and the one writer."""

from pathlens.utils.tables.columns import read_table as read_table
from pathlens.utils.tables.matrix import MatrixTable as MatrixTable
from pathlens.utils.tables.matrix import is_corner as is_corner
from pathlens.utils.tables.rows import is_total as is_total
from pathlens.utils.tables.rows import plain_word as plain_word
from pathlens.utils.tables.rows import split_rows as split_rows
from pathlens.utils.tables.rows import ways_to_read as ways_to_read
from pathlens.utils.tables.writing import write_table as write_table
