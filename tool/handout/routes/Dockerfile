# Warpbook in a container, for macOS and Windows. In the workbook's folder:
#
#     docker build -t warpbook .
#     docker run --rm -it -v "${PWD}:/workbook" warpbook
FROM debian:bookworm-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates clangd g++ less nano python3-pip \
    && rm -rf /var/lib/apt/lists/*

# pip takes the wheel for this processor, and asks no index.
COPY wheels /opt/wheels
RUN pip install --break-system-packages --no-cache-dir --no-index --find-links /opt/wheels \
    warpbook==@VERSION@

RUN useradd --create-home --shell /bin/bash student
USER student
ENV LANG=C.UTF-8

# Checking a kernel and a whole program puts NVIDIA's two compilers into the image.
RUN warpbook chapter basics --stage elements && warpbook chapter runtime --stage round-trip

WORKDIR /workbook
CMD ["bash"]
