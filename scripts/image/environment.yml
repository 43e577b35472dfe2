# The Node.js of the image. Release 24 is supported until April 2028.
channels:
  - conda-forge
dependencies:
  - nodejs=24
