FROM python:3.13-slim

# implicit needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -rf /source

RUN useradd --create-home wikirecs && install -d -o wikirecs /lake /home/wikirecs/dumps
USER wikirecs
WORKDIR /home/wikirecs
ENV WIKIRECS_LAKE=/lake
# So that no new container compiles the kernels again.
ENV NUMBA_CACHE_DIR=/home/wikirecs/kernels
RUN wikirecs demo --lake /tmp/demo && rm -rf /tmp/demo
CMD ["wikirecs", "--help"]
