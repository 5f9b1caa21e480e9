"""Radiographs in, de-identified pictures and DICOM copies out."""
